import os
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from offchart._sound.files import UnusableAudioError, read_excerpt, read_header, write_audio
from offchart._sound.synthesis import RATE


def tone(seconds, rate=RATE, pitch=440):
    return 0.3 * np.sin(2 * np.pi * pitch * np.arange(int(seconds * rate)) / rate)


def pitch_of(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def reason_for(path):
    with pytest.raises(UnusableAudioError) as caught:
        read_excerpt(path, rate=RATE)
    return caught.value.reason


@pytest.mark.parametrize("suffix", ["mp3", "opus", "flac", "wav", "m4a"])
def test_each_format_gives_its_tags_and_its_middle(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    samples = np.concatenate([tone(4, 16_000, pitch) for pitch in (200, 440, 900)])
    write_audio(path, samples, 16_000, tags={"artist": "Björk", "title": "<b>"})
    assert read_header(path)[:2] == ("Björk", "<b>")
    excerpt = read_excerpt(path, rate=RATE, seconds=3)
    assert excerpt.shape == (1, 3 * RATE)
    assert pitch_of(excerpt[0]) == pytest.approx(440, abs=1)


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [("a.ogg", 44_100, 2), ("a.flac", 96_000, 6), ("a.wav", 8000, 3), ("a.wav", 11_025, 9)],
)
def test_any_rate_and_channel_count(tmp_path, name, rate, channels):
    samples = np.zeros((3 * rate, channels))
    samples[:, -1] = tone(3, rate)
    soundfile.write(tmp_path / name, samples, rate)
    assert pitch_of(read_excerpt(tmp_path / name, rate=RATE)[0]) == pytest.approx(440, abs=1)


def test_mp2_is_read(tmp_path):
    with av.open(tmp_path / "a.mp2", "w") as container:
        stream = container.add_stream("mp2", 44_100, layout="mono")
        samples = np.float32([tone(6, 44_100)])
        frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
        frame.sample_rate, frame.pts = 44_100, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    excerpt = read_excerpt(tmp_path / "a.mp2", rate=RATE)[0]
    assert (len(excerpt) / RATE, pitch_of(excerpt)) == pytest.approx((6, 440), abs=0.3)


@pytest.mark.parametrize("tags", [None, {"title": "t"}])
@pytest.mark.parametrize(("rate", "channels"), [(44_100, 1), (48_000, 2)])
def test_an_mp3_whose_intro_has_another_format_is_read_whole(tmp_path, rate, channels, tags):
    intro, song = tmp_path / "intro.mp3", tmp_path / "song.mp3"
    write_audio(intro, np.tile(tone(3, rate, 900), (channels, 1)), rate, tags=tags)
    write_audio(song, np.tile(tone(12, 44_100), (2, 1)), 44_100)
    song.write_bytes(intro.read_bytes() + song.read_bytes())
    excerpt = read_excerpt(song, rate=RATE)[0]
    assert len(excerpt) / RATE == pytest.approx(15, abs=0.3)
    assert pitch_of(excerpt[: 2 * RATE]) == pytest.approx(900, abs=1)
    assert pitch_of(excerpt[4 * RATE :]) == pytest.approx(440, abs=1)
    assert pitch_of(read_excerpt(song, rate=RATE, seconds=4)[0]) == pytest.approx(440, abs=1)


def test_a_tag_that_is_not_utf8_is_still_text(tmp_path):
    path = tmp_path / "a.wav"
    write_audio(path, tone(3), RATE, tags={"artist": "Bjork"})
    path.write_bytes(path.read_bytes().replace(b"Bjork", b"Bj\xf6rk", 1))
    assert read_header(path).artist == "Bj\ufffdrk"


def test_channels_in_opposite_phase_are_not_silence(tmp_path):
    write_audio(tmp_path / "a.wav", np.stack([tone(3), -tone(3)]), RATE)
    assert read_excerpt(tmp_path / "a.wav", rate=RATE).std() > 0.2


@pytest.mark.parametrize(("before", "after"), [(0, 80), (80, 0), (10, 70)])
def test_the_excerpt_is_where_the_sound_is(tmp_path, before, after):
    write_audio(tmp_path / "a.flac", np.pad(tone(5), (before * RATE, after * RATE)), RATE)
    excerpt = read_excerpt(tmp_path / "a.flac", rate=RATE)[0]
    assert len(excerpt) <= 6 * RATE
    np.testing.assert_allclose(np.trim_zeros(excerpt), tone(5)[1:], atol=1e-4)


def test_a_long_file_costs_no_more_memory_than_its_excerpt(tmp_path):
    write_audio(tmp_path / "a.flac", np.pad(tone(5, 8000), (0, 600 * 8000)), 8000)
    tracemalloc.start()
    excerpt = read_excerpt(tmp_path / "a.flac", rate=RATE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert excerpt.shape[1] <= 6 * RATE
    assert peak < 4 * 30 * RATE * excerpt.itemsize


@pytest.mark.parametrize("suffix", ["mp3", "flac", "wav"])
def test_a_damaged_or_cut_file_gives_what_is_left(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    write_audio(path, tone(40), RATE, tags={"title": "t"})
    whole = path.read_bytes()
    cut = len(whole) // 30
    path.write_bytes(whole[:cut] + bytes(2000) + whole[cut + 2000 : len(whole) // 4])
    assert read_excerpt(path, rate=RATE, seconds=5).shape == (1, 5 * RATE)


def test_samples_that_are_not_numbers_count_as_silence(tmp_path):
    samples = tone(3)
    samples[[5, 30_000]] = np.nan, np.inf
    soundfile.write(tmp_path / "a.wav", samples, RATE, subtype="FLOAT")
    assert np.abs(read_excerpt(tmp_path / "a.wav", rate=RATE)).max() == pytest.approx(0.3, abs=0.01)


def test_unusable_files_give_their_reason(tmp_path):
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "noise.mp3").write_bytes(np.random.default_rng(0).bytes(50_000))
    write_audio(tmp_path / "silent.flac", np.full(5 * RATE, 0.1), RATE)
    write_audio(tmp_path / "short.wav", tone(0.5), RATE)
    os.mkfifo(tmp_path / "pipe.wav")
    assert reason_for(tmp_path / "empty.mp3") == "empty"
    assert reason_for(tmp_path / "noise.mp3").startswith("corrupt")
    assert reason_for(tmp_path / "silent.flac") == "silent"
    assert reason_for(tmp_path / "short.wav").startswith("too short")
    assert reason_for(tmp_path / "pipe.wav") == reason_for(tmp_path / "no.wav") == "no such file"


@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nreal.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, name, text):
    write_audio(tmp_path / "real.mp3", tone(3), RATE)
    (tmp_path / name).write_text(text)
    assert reason_for(tmp_path / name).startswith("corrupt")


@pytest.mark.parametrize(
    "name",
    [
        "concat:other.wav",
        "-a, b;[c]='d'\\ %03d?.wav",
        "曲 .WAV",
        "line\n.wav",
        "caf\udce9.mp3",
        "x",
    ],
)
def test_an_odd_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "other.wav", tone(3, pitch=900), RATE)
    write_audio(tmp_path / "a.wav", tone(3), RATE)
    (tmp_path / "a.wav").rename(name)
    assert pitch_of(read_excerpt(name, rate=RATE)[0]) == pytest.approx(440, abs=1)
