"""Previews for a blind test: one format, one loudness, and nothing that names the source."""

import numpy as np
import pyloudnorm
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from offchart._base.files import PathLike, atomic
from offchart._sound.files import Samples, UnusableAudioError, read_excerpt, write_audio

RATE = 44_100
LOUDNESS = -20.0  # LUFS: loud enough for a phone, and low enough that few peaks need limiting
_TOLERANCE = 0.3
_CEILING = 10 ** (-2 / 20)  # Encoding moves peaks, so they get some room.
_ENCODER_GAIN = 0.95  # LAME scales its input by this at 128 kbit/s.
_FADE = RATE // 20
_LOOK_AHEAD = RATE // 100 + 1
_ATTEMPTS = 8


def write_preview(source: PathLike, target: PathLike, seconds: int = 30) -> float:
    """Write an excerpt as a bare MP3 (stereo, 44.1 kHz, 128 kbit/s) to a `.mp3` target.

    Loudness (ITU-R BS.1770) and peak are measured on the encoded file, which is made again until
    it is within 0.3 LU of `LOUDNESS` and does not clip.

    Returns:
        The preview's length in seconds, which is less than asked for if the source is short.

    Raises:
        UnusableAudioError: The source gives no excerpt, or none that can be made loud enough.
    """
    samples = read_excerpt(source, rate=RATE, seconds=seconds, stereo=True)
    samples = _faded(samples - samples.mean(axis=1, keepdims=True))
    samples /= np.abs(samples).max()
    decibels, ceiling = LOUDNESS - _loudness(samples), _CEILING
    with atomic(target) as draft:
        for _ in range(_ATTEMPTS):
            if not decibels < 60:
                break
            gain = 10 ** (decibels / 20) / _ENCODER_GAIN
            write_audio(draft, _limited(samples * gain, ceiling), RATE)
            heard = read_excerpt(draft, rate=RATE, seconds=seconds + 1, stereo=True)
            shortfall, peak = LOUDNESS - _loudness(heard), float(np.abs(heard).max())
            if abs(shortfall) <= _TOLERANCE and peak < 0.99:
                return float(samples.shape[1] / RATE)
            decibels += shortfall
            ceiling *= min(1, 0.95 / peak)
        raise UnusableAudioError(source, "cannot be brought to the loudness of the other clips")


def _loudness(samples: Samples) -> float:
    return float(pyloudnorm.Meter(RATE).integrated_loudness(samples.T))


def _faded(samples: Samples) -> Samples:
    """Ease both ends, so that a cut in mid-note does not click."""
    ramp = np.linspace(0, 1, _FADE, dtype=np.float32)
    samples[:, :_FADE] *= ramp
    samples[:, -_FADE:] *= ramp[::-1]
    return samples


def _limited(samples: Samples, ceiling: float) -> Samples:
    """Turn the level down smoothly around each peak that passes the ceiling."""
    peaks = np.abs(samples).max(axis=0)
    if peaks.max() <= ceiling:
        return samples
    allowed = ceiling / np.maximum(peaks, ceiling)
    # The mean of a running minimum of the same width never exceeds what a sample allows.
    gain = uniform_filter1d(minimum_filter1d(allowed, _LOOK_AHEAD), _LOOK_AHEAD)
    return np.asarray(samples * gain, np.float32)
