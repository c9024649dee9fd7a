"""One vector for each track: timbre, rhythm and tonality (Celma & Herrera 2008, section 5.1).

Any change to these values needs a new version of the feature cache.
"""

import numpy as np
from numpy.typing import NDArray

from offchart._audio.rhythm import rhythm
from offchart._audio.spectrum import Floats, magnitudes, mel_decibels
from offchart._audio.timbre import timbre
from offchart._audio.tonality import tonality

# Each family's number of values, and its share of the distance. Timbre leads, since it says most
# about instruments and production; key and harmony vary most among pieces that sound alike.
_FAMILIES = ((71, 0.6), (33, 0.25), (17, 0.15))
_WEIGHTS = np.concatenate([np.full(size, np.sqrt(share / size)) for size, share in _FAMILIES])
FEATURES = len(_WEIGHTS)

_PAUSE = 1e-5  # A frame 50 dB below the loudest is a pause.
_OUTLIER = 4


def describe(samples: Floats) -> NDArray[np.float32]:
    """Return the `FEATURES` values of mono samples at `spectrum.RATE`."""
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
