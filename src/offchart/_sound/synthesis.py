"""Simple synthesised tunes of a known tempo, key and mode, for demos and tests."""

import numpy as np
from numpy.typing import NDArray

RATE = 22_050

_SCALES = {False: (0, 2, 4, 5, 7, 9, 11), True: (0, 2, 3, 5, 7, 8, 11)}
_CHORD_ROOTS = (0, 3, 4, 0)  # tonic, subdominant, dominant, tonic: the cadence that fixes a key
_MIDDLE_C = 261.63


def synthesize(
    seed: int,
    *,
    seconds: float = 30,
    tempo: float | None = None,
    key: int | None = None,
    minor: bool | None = None,
    voice: int | None = None,
    rate: int = RATE,
) -> NDArray[np.float32]:
    """Return a melody over chords and a drum, as mono samples. The seed chooses what is not given.

    Args:
        tempo: Beats a minute.
        key: The tonic, in semitones above C.
        voice: The seed of the instrument's sound: tunes of one voice sound like one artist.
    """
    random = np.random.default_rng(seed)
    tempo = random.uniform(80, 150) if tempo is None else tempo
    key = int(random.integers(12)) if key is None else key
    scale = _SCALES[bool(random.integers(2)) if minor is None else minor]
    time = np.arange(int(60 / tempo * rate) + 1) / rate
    notes, drum = _instrument(seed if voice is None else voice, key, scale, time, rate)

    samples = np.zeros(int(seconds * rate) + len(time))
    for beat in range(int(np.ceil(seconds * tempo / 60))):
        root = _CHORD_ROOTS[beat // 4 % len(_CHORD_ROOTS)]
        chord = [(root + step) % 7 for step in (0, 2, 4)]
        melody = 7 + (random.choice([*chord, *chord, (root + 1) % 7]) if beat % 4 else root)
        start = int(beat * 60 / tempo * rate)
        samples[start : start + len(time)] += notes[chord].sum(axis=0) / 2 + notes[melody] + drum
    samples = samples[: int(seconds * rate)]
    return np.asarray(0.7 * samples / np.abs(samples).max(), np.float32)


def _instrument(
    voice: int, key: int, scale: tuple[int, ...], time: NDArray[np.floating], rate: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return two octaves of the scale, of shape (14, samples of a beat), and one drum hit."""
    random = np.random.default_rng([voice, 1])
    harmonics = np.arange(1, 7)
    strengths = harmonics ** -random.uniform(1, 2.5) * random.uniform(0.3, 1, 6)
    strengths[0] = 1
    semitones = key - 12 + np.concatenate([scale, np.add(scale, 12)])
    partials = np.outer(_MIDDLE_C * 2 ** (semitones / 12), harmonics)
    waves = np.sin((2 * np.pi * partials[..., None] * time).astype(np.float32))
    tones = np.einsum("nh,nht->nt", strengths * (partials < rate / 2), waves)
    edges = np.minimum(1, np.minimum(time, time[-1] - time) / 0.008)
    noise = random.normal(0, random.uniform(0.1, 0.5), len(time))
    return tones * edges * np.exp(-random.uniform(2, 8) * time), noise * np.exp(-60 * time)
