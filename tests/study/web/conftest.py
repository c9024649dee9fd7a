import json
import shutil

import pytest

import offchart as oc
from tests.study.web.stand_ins import lastfm_api


@pytest.fixture(scope="session")
def made_tunes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tunes") / "study"
    oc.study_demo(folder)
    manifest = folder / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"min_seconds": 0.6}))
    return folder


@pytest.fixture
def lastfm(monkeypatch):
    """The replies that a stand-in for Last.fm will give, and what it was asked.

    The first reply is for the check of the key, when a study starts.
    """
    replies, asked = [(200, {"artists": {}})], []
    with lastfm_api(replies, asked) as url:
        monkeypatch.setenv("LASTFM_API_URL", url)
        monkeypatch.setenv("LASTFM_API_KEY", "the-key")
        yield replies, asked


@pytest.fixture
def tunes(made_tunes, tmp_path):
    """The folder that `study demo` would serve, with a shorter wait on each clip."""
    return shutil.copytree(made_tunes, tmp_path / "study")
