"""Tonality: key and mode, and which intervals the chords and the scale are made of."""

from typing import NamedTuple

import numpy as np
from scipy.fft import rfft

from offchart._audio.spectrum import FREQUENCIES, Floats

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
