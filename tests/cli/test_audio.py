import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import offchart as oc
from offchart._sound.files import read_excerpt, write_audio
from offchart._sound.synthesis import RATE, synthesize


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def music(tmp_path):
    (tmp_path / "music").mkdir()
    for seed in range(9):
        voice = seed // 3
        tune = synthesize(
            seed, seconds=6, voice=voice, key=voice, minor=False, tempo=90 + 30 * voice
        )
        tags = {"artist": "abc"[voice]}
        write_audio(tmp_path / f"music/{tags['artist']}{seed}.flac", tune, RATE, tags=tags)
    return tmp_path / "music"


def test_a_folder_gives_a_network_and_a_reason_for_each_skipped_file(cli, music):
    (music / "[bold]empty.mp3").touch()
    write_audio(music / "silent.wav", np.zeros(3 * RATE), RATE)
    result = cli("audio", "similar", "music", "-k", 2, "-o", "out.csv", "--json")
    edges = pd.read_csv("out.csv")
    assert list(edges) == ["source", "target", "rank", "similarity"]
    assert (edges.source.str[0] == edges.target.str[0]).all()
    assert "Skipped music/[bold]empty.mp3: empty." in result.stderr
    summary = json.loads(result.stdout)
    assert (summary["nodes"], summary["edges"]) == (9, 18)
    assert "Warning: Skipped music/silent.wav: silent." in summary["notes"]


def test_artists_come_from_tags_also_when_cached_and_a_table_overrides_them(cli, music):
    for _ in range(2):
        cli("audio", "similar", "music", "--of", "artists", "-o", "out.parquet")
        assert oc.read_network("out.parquet").ids == ["a", "b", "c"]
    Path("tracks.csv").write_text("track,artist,path\n1,Z,music/a0.flac\n2,,music/b3.flac\n3,Y,\n")
    result = cli("audio", "similar", "tracks.csv", "--of", "artists", "-o", "out.csv")
    assert oc.read_network("out.csv").ids == ["Z", "b"]
    assert 'the track "3": it has no path' in result.stderr


def test_the_hybrid_with_a_folders_tags_and_own_vectors(cli, music):
    np.savez("v.npz", ids=["a0", "b3", "c6"], vectors=np.eye(3))
    Path("related.csv").write_text("source,target\na,c\n")
    flags = "--embeddings v.npz --related related.csv --other-artists --no-mutual-proximity"
    cli("audio", "similar", "music", *flags.split(), "-o", "out.csv")
    assert Path("out.csv").read_text().splitlines()[1:] == ["a0,c6,1,0.5"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.csv", "Give a folder"),
        ("music -o out.doc", "extension"),
        ("music -o out.csv --related none.csv", "none.csv"),
    ],
)
def test_bad_arguments_are_refused_before_any_listening(cli, music, arguments, message):
    assert message in cli("audio", "similar", *arguments.split(), status=2).stderr
    assert not Path("cache").exists()


def test_a_library_with_nothing_usable_says_why(cli):
    Path("a.mp3").write_text("not audio")
    assert "a.mp3: corrupt" in cli("audio", "similar", ".", "-o", "out.csv", status=2).stderr


def test_without_the_extra_embeddings_work_and_audio_names_it(tmp_path):
    script = """
import sys
sys.modules["av"] = sys.modules["pyloudnorm"] = None
import numpy, offchart
print(offchart.audio_similar(embeddings=numpy.eye(3)))
offchart.audio_similar("music")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "Neighbors(3 nodes, 6 edges)\n"
    assert "offchart[audio]" in run.stderr


def test_real_clips_find_their_artist_and_copies_find_their_original(data, tmp_path):
    table = data / "music-clips/tracks.csv"
    artist = pd.read_csv(table, index_col="track").artist
    edges = oc.audio_similar(table, k=5).to_pandas()
    assert (edges.source.map(artist) == edges.target.map(artist)).mean() >= 0.27

    originals = sorted((data / "music-clips/clips").iterdir())
    copies = {"opus": 48_000, "m4a": 44_100, "ogg": 32_000, "flac": 16_000, "wav": 11_025}
    paths = {path.stem: str(path) for path in originals}
    for original, (suffix, rate) in zip(originals, copies.items(), strict=False):
        copy = tmp_path / f"{original.stem}.{suffix}"
        quieter = read_excerpt(original, rate=rate)[0] * 10 ** (-10 / 20)
        (soundfile.write if suffix == "ogg" else write_audio)(copy, quieter, rate)
        paths[copy.name] = str(copy)
    edges = oc.audio_similar({"track": list(paths), "path": list(paths.values())}, k=1).to_pandas()
    found = edges[edges.source.str.len() > 4]
    assert found.target.tolist() == [original.stem for original in originals[:5]]
