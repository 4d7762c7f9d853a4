"""Find a hardware decoder, if this machine and this build of FFmpeg have one."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

# Those that FFmpeg's own H.264 and HEVC decoders can hand their work to, best first.
_KINDS = ("videotoolbox", "cuda", "d3d11va", "vaapi")


@cache
def hardware_decoder() -> HWAccel | None:
    """It hands a stream that it cannot decode back to software."""
    for kind in (kind for kind in _KINDS if kind in hwdevices_available()):
        decoder = HWAccel(kind, allow_software_fallback=True)
        try:
            av.CodecContext.create("h264", "r", decoder)  # This opens the device.
        except av.FFmpegError:
            continue
        return decoder
    return None
