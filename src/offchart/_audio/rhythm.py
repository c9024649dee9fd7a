"""Rhythm: the tempo, how regular the onsets are, and how fast each register pulses."""

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from offchart._audio.spectrum import FRAME_RATE, MEL_BANDS, Floats, band_means

_TEMPOS = np.geomspace(40, 240, 720)
# Listeners tap near 120 beats a minute, which settles a choice between a tempo and its double.
_PREFERENCE = np.exp(-0.5 * np.log2(_TEMPOS / 120) ** 2)
_BEATS = np.array([1 / 3, 1 / 2, 1, 2, 3, 4])
_PADDED = 4096
_FINER = 8
_REGISTERS = band_means(np.arange(MEL_BANDS, dtype=float), np.array([0.0, 4, 14, 28, MEL_BANDS]))
_PULSE_LENGTH = 1024
_PULSE_RATES = band_means(rfftfreq(_PULSE_LENGTH, 1 / FRAME_RATE), np.geomspace(0.25, 10, 7))


def onset_strength(decibels: Floats) -> Floats:
    """Return the mean rise in level of the mel bands at each frame."""
    return np.asarray(np.maximum(np.diff(decibels, axis=0), 0).mean(axis=1))


def tempo(onsets: Floats) -> tuple[float, Floats]:
    """Return the beats a minute, and the onsets' autocorrelation at fractions and runs of beats.

    A pulse shows in the autocorrelation at its tempo and at half of it, and in the spectrum at its
    tempo and at twice it. Their product keeps the tempo alone.
    """
    spectrum = np.abs(rfft(onsets - onsets.mean(), _PADDED))
    correlation = irfft(spectrum**2, _PADDED * _FINER)[: _PADDED * _FINER // 4]
    correlation /= correlation[0] + 1e-12
    lags = np.arange(len(correlation)) / (FRAME_RATE * _FINER)
    repeats = np.maximum(np.interp(60 / _TEMPOS, lags, correlation), 0)
    pulses = np.interp(_TEMPOS / 60, rfftfreq(_PADDED, 1 / FRAME_RATE), spectrum)
    best = float(_TEMPOS[np.argmax(repeats * pulses * _PREFERENCE)])
    return best, np.interp(_BEATS * 60 / best, lags, correlation)


def rhythm(decibels: Floats) -> Floats:
    """Return 33 values: tempo, onset periodicity and strength, and 4 registers x 6 pulse rates."""
    onsets = onset_strength(decibels)
    beats_a_minute, periodicity = tempo(onsets)
    levels = decibels @ _REGISTERS
    swings = np.abs(rfft((levels - levels.mean(axis=0)).T, _PULSE_LENGTH)) ** 2 / len(levels)
    return np.concatenate(
        [
            [np.log2(beats_a_minute)],
            periodicity,
            np.log(np.array([onsets.mean(), onsets.std()]) + 0.01),
            np.log(swings @ _PULSE_RATES + 0.01).ravel(),
        ]
    )
