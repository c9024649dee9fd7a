"""One vector for each track: timbre, rhythm and tonality (Celma & Herrera 2008, section 5.1).

Every feature is taken from one short-time Fourier transform. Any change to these values needs a
new version of the feature cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import dct, irfft, rfft, rfftfreq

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


# Timbre: the shape of the spectrum, how it moves, and how tonal or noisy each octave is.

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


# Rhythm: the tempo, how regular the onsets are, and how fast each register pulses.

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


# Tonality: key and mode, and which intervals the chords and the scale are made of.

# Below this range a bin spans several semitones, and above it there are mostly overtones.
_PITCHED = slice(*np.searchsorted(FREQUENCIES, [120, 2100]))
_MIDDLE_C = 261.63
_OVERTONE = 0.15


class Key(NamedTuple):
    """The tonic in semitones above C, the mode, and how well a major and a minor key can fit."""

    tonic: int
    minor: bool
    fits: Floats


def chroma(power: Floats) -> Floats:
    """Return the strength of each pitch class from C up, with unit length: (frames, 12)."""
    classes = power[:, _PITCHED] @ _PITCH_CLASSES
    totals = classes.sum(axis=1, keepdims=True) + power.max() * 1e-8 + 1e-30
    return np.asarray(np.sqrt(classes / totals))


def key_of(profile: Floats) -> Key:
    """Return the key whose profile correlates best with a mean chroma of shape (12,)."""
    fits = (_standard(_KEYS) @ _standard(profile) / 12).reshape(2, 12)
    minor, tonic = divmod(int(fits.argmax()), 12)
    return Key(tonic, bool(minor), fits.max(axis=1))


def tonality(power: Floats, audible: Floats) -> Floats:
    """Return 17 values. Only the two that place the key change when a piece is transposed."""
    classes = chroma(power)
    profile = audible @ classes
    key = key_of(profile)
    # On the circle of fifths, where a minor key lies with the major key of the same notes.
    angle = 2 * np.pi * 7 * (key.tonic + 3 * key.minor) / 12
    return np.concatenate(
        [
            [np.cos(angle), np.sin(angle), key.fits[0] - key.fits[1], key.fits.max()],
            [audible[1:] @ np.abs(np.diff(classes, axis=0)).sum(axis=1)],
            audible @ np.abs(rfft(classes))[:, 1:],
            np.abs(rfft(profile))[1:],
        ]
    )


def _standard(values: Floats) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(centred / (centred.std(axis=-1, keepdims=True) + 1e-12))


def _pitch_classes() -> Floats:
    """Return each pitched bin's share in each pitch class: (bins, 12)."""
    semitones = 12 * np.log2(FREQUENCIES[_PITCHED, None] / _MIDDLE_C)
    away = np.abs((semitones - np.arange(12) + 6) % 12 - 6)
    return np.asarray(np.maximum(1 - away, 0) ** 2, np.float32)


def _key_profile(minor: bool) -> Floats:
    """Return the pitch classes of a cadence in C: tonic, subdominant, dominant, tonic."""
    tonic, subdominant = [0, 4 - minor, 7], [5, 9 - minor, 0]
    # A minor key's dominant comes with the leading note as often as without it.
    dominants = [7, 11, 2, 7, 11 - minor, 2]
    notes = np.bincount(4 * tonic + 2 * subdominant + dominants, minlength=12)
    # Each note's third harmonic sounds a fifth above it.
    return np.asarray(notes + _OVERTONE * np.roll(notes, 7))


_PITCH_CLASSES = _pitch_classes()
_KEYS = np.array([np.roll(_key_profile(minor), by) for minor in (False, True) for by in range(12)])


# The whole vector.

# Each family's number of values, and its share of the distance. Timbre leads, since it says most
# about instruments and production; key and harmony vary most among pieces that sound alike.
_FAMILIES = ((71, 0.6), (33, 0.25), (17, 0.15))
_WEIGHTS = np.concatenate([np.full(size, np.sqrt(share / size)) for size, share in _FAMILIES])
FEATURES = len(_WEIGHTS)

_PAUSE = 1e-5  # A frame 50 dB below the loudest is a pause.
_OUTLIER = 4


def describe(samples: Floats) -> NDArray[np.float32]:
    """Return the `FEATURES` values of mono samples at `RATE`."""
    magnitude = magnitudes(samples)
    power = magnitude**2
    decibels = mel_decibels(power)
    energy = power.sum(axis=1)
    audible = (energy >= energy.max() * _PAUSE).astype(np.float32)
    audible /= audible.sum()
    families = (
        timbre(magnitude, power, decibels, audible),
        rhythm(decibels),
        tonality(power, audible),
    )
    return np.concatenate(families, dtype=np.float32)


def standardize(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return weighted z-scores over a library, cut so that no one value decides a distance.

    Args:
        features: Shape (tracks, `FEATURES`).
    """
    scores = features - features.mean(axis=0, dtype=np.float64).astype(np.float32)
    scores /= np.sqrt(np.einsum("tf,tf->f", scores, scores, dtype=np.float64) / len(scores)) + 1e-4
    np.clip(scores, -_OUTLIER, _OUTLIER, out=scores)
    scores *= _WEIGHTS
    return np.asarray(scores, np.float32)
