"""Find a hardware decoder, if this machine and this build of FFmpeg have one."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

# Those that FFmpeg's own H.264 and HEVC decoders can hand their work to, best first.
_KINDS = ("videotoolbox", "cuda", "d3d11va", "vaapi")


def hardware_decoder() -> HWAccel | None:
    """It hands a stream that it cannot decode back to software."""
    return HWAccel(kind, allow_software_fallback=True) if (kind := _working_kind()) else None


def describe_decoder() -> str:
    how = f"{kind} for HD, otherwise software" if (kind := _working_kind()) else "software"
    return f"FFmpeg {av.ffmpeg_version_info} (PyAV {av.__version__}), {how}"


@cache
def _working_kind() -> str | None:
    for kind in (kind for kind in _KINDS if kind in hwdevices_available()):
        try:
            av.CodecContext.create("h264", "r", HWAccel(kind))  # This opens the device.
        except av.FFmpegError:
            continue
        return kind
    return None
