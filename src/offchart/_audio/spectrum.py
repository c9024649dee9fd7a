"""The one short-time Fourier transform that every feature is taken from."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft

Floats = NDArray[np.floating[Any]]

RATE = 22_050
WINDOW = 2048
HOP = 1024
FRAME_RATE = RATE / HOP
# Codecs and low sample rates cut the treble at different places, all above this.
HIGHEST = 7000
FREQUENCIES = np.arange(HIGHEST * WINDOW // RATE + 1) * RATE / WINDOW
MEL_BANDS = 40
RANGE_DB = 70

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
_FRAMES_IN_CACHE = 64


def magnitudes(samples: Floats) -> Floats:
    """Return the magnitude spectrogram of mono samples at `RATE`: (frames, `FREQUENCIES`)."""
    frames = sliding_window_view(samples, WINDOW)[::HOP]
    result = np.empty((len(frames), len(FREQUENCIES)), np.float32)
    for start in range(0, len(frames), _FRAMES_IN_CACHE):
        some = slice(start, start + _FRAMES_IN_CACHE)
        np.abs(rfft(frames[some] * _HANN)[:, : len(FREQUENCIES)], out=result[some])
    return result


def mel_decibels(power: Floats) -> Floats:
    """Return the level of each mel band, down to `RANGE_DB` below the loudest: (frames, bands)."""
    bands = power @ _MEL_FILTERS
    floor = bands.max() * 10 ** (-RANGE_DB / 10) + 1e-30
    return np.asarray(10 * np.log10(np.maximum(bands, floor)))


def band_means(frequencies: Floats, edges: Floats) -> Floats:
    """Return the matrix that averages a spectrum between edges: (frequencies, bands)."""
    inside = (frequencies[:, None] >= edges[:-1]) & (frequencies[:, None] < edges[1:])
    return np.asarray(inside / inside.sum(axis=0), np.float32)


def _mel_filters() -> Floats:
    """Return triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(HIGHEST / 1000) / step, MEL_BANDS + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    triangles = [
        np.interp(FREQUENCIES, [low, peak, high], [0, 2 / (high - low), 0])
        for low, peak, high in sliding_window_view(corners, 3)
    ]
    return np.stack(triangles, axis=1).astype(np.float32)


_MEL_FILTERS = _mel_filters()
