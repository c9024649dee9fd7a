"""Timbre: the shape of the spectrum, how it moves, and how tonal or noisy each octave is."""

import numpy as np
from scipy.fft import dct

from offchart._audio.spectrum import FREQUENCIES, HIGHEST, MEL_BANDS, Floats, band_means

COEFFICIENTS = 20

_COSINES: Floats = dct(np.eye(MEL_BANDS, dtype=np.float32), norm="ortho")[:, :COEFFICIENTS]
_OCTAVES = band_means(FREQUENCIES, np.array([20, 200, 400, 800, 1600, 3200, HIGHEST], float))


def mfcc(decibels: Floats) -> Floats:
    """Return the mel-frequency cepstral coefficients of mel levels: (frames, `COEFFICIENTS`)."""
    return decibels @ _COSINES


def timbre(magnitude: Floats, power: Floats, decibels: Floats, audible: Floats) -> Floats:
    """Return 71 values that do not depend on the volume.

    Args:
        audible: Shape (frames,). Each frame's weight; they sum to 1.
    """
    cepstrum = mfcc(decibels)
    deltas = np.gradient(cepstrum, axis=0)
    # A band that is all but empty counts as noise, whatever the codec left in it.
    floor = power.max() * 1e-8 + 1e-30
    peakiness = np.log((power @ _OCTAVES + floor) / ((magnitude @ _OCTAVES) ** 2 + floor))
    return np.concatenate(
        [
            (audible @ cepstrum)[1:],  # The first coefficient is the volume.
            np.log1p(_deviation(cepstrum, audible)),
            np.log1p(_deviation(deltas, audible)),
            audible @ peakiness,
            _deviation(peakiness, audible),
        ]
    )


def _deviation(values: Floats, weights: Floats) -> Floats:
    return np.sqrt(weights @ (values - weights @ values) ** 2)
