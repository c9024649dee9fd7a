import numpy as np
import pyloudnorm
import pytest
import soundfile

from offchart._sound.files import UnusableAudioError, write_audio
from offchart._sound.preview import LOUDNESS, write_preview
from offchart._sound.synthesis import RATE, synthesize

TUNE = synthesize(0, seconds=6)
SOURCES = {
    "quiet": TUNE / 100,
    "clipped": np.clip(TUNE * 20, -1, 1),
    "spiky": np.where(np.arange(len(TUNE)) % RATE < 3, 1, TUNE / 50),
    "left only": np.stack([TUNE, 0 * TUNE]),
}


def check_level(path):
    samples, rate = soundfile.read(path)
    assert pyloudnorm.Meter(rate).integrated_loudness(samples) == pytest.approx(LOUDNESS, abs=0.35)
    assert np.abs(samples).max() < 1


@pytest.mark.parametrize("kind", SOURCES)
def test_previews_are_alike_but_for_their_sound(tmp_path, kind):
    source, target = tmp_path / "Secret.flac", tmp_path / "Secret.mp3"
    write_audio(source, SOURCES[kind], RATE, tags={"artist": "Secret", "title": "Secret"})
    assert write_preview(source, target, seconds=4) == 4
    check_level(target)
    content = target.read_bytes()
    assert content[:3] == b"\xff\xfb\x90"  # straight into a frame of 128 kbit/s at 44.1 kHz
    assert len(content) == 64_783
    assert not any(mark in content for mark in (b"Secret", b"Xing", b"Info", b"Lavf"))


def test_a_silent_source_leaves_no_preview(tmp_path):
    write_audio(tmp_path / "a.wav", 0 * TUNE, RATE)
    with pytest.raises(UnusableAudioError, match="silent"):
        write_preview(tmp_path / "a.wav", tmp_path / "a.mp3")
    assert not (tmp_path / "a.mp3").exists()


def test_real_music_comes_out_at_one_loudness(data, tmp_path):
    for clip in sorted((data / "music-clips/clips").iterdir())[::40]:
        assert write_preview(clip, tmp_path / "a.mp3") == 30
        check_level(tmp_path / "a.mp3")
