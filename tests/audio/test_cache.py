import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import platformdirs
import pytest

import offchart as oc
from offchart._audio import extraction
from offchart._audio.cache import FILE_NAME, FileState, default_folder, open_cache
from offchart._audio.features import describe
from offchart._sound.files import write_audio
from offchart._sound.synthesis import RATE, synthesize

SAMPLE = Path(__file__).parents[1] / "samples/feature-cache-1"

KILLED_MIDWAY = """
import os, signal, offchart as oc
from offchart._audio.cache import Cache

put = Cache.put
def put_then_die(cache, analyses):
    put(cache, analyses)
    cache._database.execute("DELETE FROM features")  # an open transaction, never committed
    os.kill(os.getpid(), signal.SIGKILL)

Cache.put = put_then_die
oc.audio_similar("music", cache="cache")
"""


@pytest.fixture
def analysed(tmp_path, monkeypatch):
    """Make a folder of ten tunes, and return the names of the files analysed from then on."""
    monkeypatch.chdir(tmp_path)
    Path("music").mkdir()
    for seed in range(10):
        write_audio(Path(f"music/{seed}.wav"), synthesize(seed, seconds=3), RATE)
    names, analyze = [], extraction.analyze
    monkeypatch.setattr(extraction, "analyze", lambda p: names.append(Path(p).stem) or analyze(p))
    return names


def test_only_new_and_changed_files_are_analysed_again(analysed):
    oc.audio_similar("music", cache="cache")
    before = Path("music/3.wav").stat()
    for name in ("3", "new"):
        write_audio(Path(f"music/{name}.wav"), synthesize(99, seconds=3), RATE)
    os.utime("music/3.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    analysed.clear()
    resumed = oc.audio_similar("music", cache="cache")
    assert analysed == ["3", "new"]
    assert resumed.to_pandas().equals(oc.audio_similar("music", cache="fresh").to_pandas())


def test_a_killed_run_resumes(analysed):
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY]).returncode == -signal.SIGKILL
    assert len(oc.audio_similar("music", cache="cache").ids) == 10
    assert analysed == ["8", "9"]


def test_the_default_cache_is_the_users_and_may_be_unwritable(analysed, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    oc.audio_similar("music")
    assert Path("home/offchart", FILE_NAME).exists()
    assert len(list(Path("music").iterdir())) == 10
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "music/0.wav"))
    assert oc.audio_similar("music").notes[0].startswith("Warning: Features were not kept")


def test_the_stored_sample_holds_todays_features(tmp_path):
    """If this fails, the features have changed, and the cache needs a new version."""
    with open_cache(shutil.copytree(SAMPLE, tmp_path / "cache")) as cache:
        stored = cache.get(FileState(b"/music/tune.wav", "1 2 3"))
    assert stored.artist == "Synthesised"
    np.testing.assert_allclose(stored.vector, describe(synthesize(0, seconds=5)), atol=5e-3)


def test_a_newer_or_damaged_cache_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(oc.InputError, match="newer offchart"), open_cache(tmp_path):
        pass
    (tmp_path / FILE_NAME).write_text("my notes" * 20)
    with pytest.raises(oc.InputError, match="damaged"), open_cache(tmp_path):
        pass
    assert (tmp_path / FILE_NAME).read_text() == "my notes" * 20


def test_features_stay_where_release_1_0_left_them_on_any_system(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / "Caches" / name)
    assert default_folder() == tmp_path / "Caches/offchart"
    with open_cache(tmp_path / "offchart"):
        assert default_folder() == tmp_path / "offchart"
