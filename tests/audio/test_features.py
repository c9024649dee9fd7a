import librosa
import numpy as np
import pytest

from offchart._audio import features
from offchart._audio.features import (
    FEATURES,
    RATE,
    chroma,
    describe,
    key_of,
    magnitudes,
    mel_decibels,
    mfcc,
    onset_strength,
    standardize,
    tempo,
)
from offchart._sound.synthesis import synthesize


def tempo_of(samples):
    return tempo(onset_strength(mel_decibels(magnitudes(samples) ** 2)))[0]


def key_and_mode_of(samples):
    return key_of(chroma(magnitudes(samples) ** 2).mean(axis=0))[:2]


def test_mfccs_agree_with_librosa():
    samples = synthesize(1, seconds=5)
    power = np.abs(librosa.stft(samples, hop_length=features.HOP, center=False)) ** 2
    bands = librosa.feature.melspectrogram(S=power, n_mels=40, fmax=features.HIGHEST)
    expected = librosa.feature.mfcc(S=librosa.power_to_db(bands, top_db=features.RANGE_DB))
    np.testing.assert_allclose(mfcc(mel_decibels(magnitudes(samples) ** 2)), expected.T, atol=0.01)


@pytest.mark.parametrize("beats_a_minute", [60, 72, 90, 100, 120, 133, 150, 174, 190])
def test_tunes_and_clicks_give_their_tempo(beats_a_minute):
    clicks = np.zeros(20 * RATE, np.float32)
    clicks[np.arange(0, len(clicks) - 1, 60 / beats_a_minute * RATE).astype(int)] = 1
    tune = synthesize(beats_a_minute, seconds=20, tempo=beats_a_minute)
    assert tempo_of(clicks) == pytest.approx(beats_a_minute, rel=0.01)
    assert tempo_of(tune) == pytest.approx(beats_a_minute, rel=0.01)


@pytest.mark.parametrize("minor", [False, True])
@pytest.mark.parametrize("key", range(12))
def test_tunes_and_sine_triads_give_their_key_and_mode(key, minor):
    pitches = 440 * 2 ** ((key - 9 + np.array([0, 4 - minor, 7])) / 12)
    triad = np.sin(2 * np.pi * pitches[:, None] * np.arange(RATE) / RATE).sum(axis=0)
    tune = synthesize(key, seconds=8, tempo=120, key=key, minor=minor)
    assert key_and_mode_of(triad) == (key, minor)
    assert key_and_mode_of(tune) == (key, minor)


def test_features_do_not_depend_on_the_volume():
    samples = synthesize(2, seconds=5)
    np.testing.assert_allclose(describe(samples / 100), describe(samples), atol=2e-3)


@pytest.mark.parametrize(
    "samples",
    [
        np.sin(np.arange(2 * RATE) * 0.1),
        np.tile([1.0, -1.0], RATE),
        np.eye(1, 2 * RATE, RATE)[0],
        np.eye(1, 2 * RATE, 2 * RATE - 1)[0],
        np.random.default_rng(0).normal(size=2 * RATE) * 2**30,
    ],
    ids=["sine", "above the highest band", "click", "click after the last frame", "huge"],
)
def test_degenerate_signals_have_finite_features(samples):
    features = describe(samples.astype(np.float32))
    assert features.shape == (FEATURES,)
    assert np.isfinite(features).all()


def test_families_keep_their_shares_and_a_constant_counts_nothing():
    features = np.random.default_rng(0).normal(5, 3, (2000, FEATURES)).astype(np.float32)
    variances = standardize(features).var(axis=0)
    assert np.add.reduceat(variances, [0, 71, 104]) == pytest.approx([0.6, 0.25, 0.15], abs=0.005)
    features[:, 3] = 7.1
    assert not standardize(features)[:, 3].any()
