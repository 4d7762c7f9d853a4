"""HDR to ordinary BT.709, with the transfer functions of ITU-R BT.2100.

FFmpeg's scaler can do this too, but it builds a table for seconds for each file, and either clips
the highlights or dims the whole picture.
"""

from functools import cache

import numpy as np
from av.video.reformatter import ColorTrc
from numpy.typing import NDArray

PQ, HLG = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67

_WHITE_NITS = 203  # BT.2408's reference white.
_KNEE = 0.5  # Of white. Below it nothing changes; above it, all the rest is squeezed in.
_LEVELS = 2**16
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(rgb: NDArray[np.uint16], transfer: int, *, bt2020: bool) -> NDArray[np.uint8]:
    """(H, W, 3) of 16-bit PQ or HLG signal to 8 bits."""
    light = _to_light(transfer).take(rgb.reshape(-1, 3).T)
    if transfer == HLG:  # From the scene's light to that of a 1,000-nit display.
        light *= np.einsum("c,cp->p", _BT2020_LUMA, light) ** 0.2 * (1000 / _WHITE_NITS)
    if bt2020:
        light = np.einsum("dc,cp->dp", _BT2020_TO_BT709, light).clip(0)
    # All three channels are scaled alike, which keeps the hue.
    over = (light.max(0) - _KNEE).clip(0)
    light *= (_KNEE + (1 - _KNEE) * over / (over + 1 - _KNEE)) / (_KNEE + over)
    signal = _to_bt709().take((light * (_LEVELS - 1)).astype(np.uint16))
    return signal.T.reshape(rgb.shape)


@cache
def _to_light(transfer: int) -> NDArray[np.float32]:
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
        light = ratio ** (1 / 0.1593017578125) * 10_000 / _WHITE_NITS
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    return light.astype(np.float32)


@cache
def _to_bt709() -> NDArray[np.uint8]:
    return np.rint(255 * np.linspace(0, 1, _LEVELS) ** (1 / 2.4)).astype(np.uint8)
