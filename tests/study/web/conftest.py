import json
import shutil

import pytest

import offchart as oc


@pytest.fixture(scope="session")
def made_tunes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tunes") / "study"
    oc.study_demo(folder)
    manifest = folder / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"min_seconds": 0.6}))
    return folder


@pytest.fixture
def tunes(made_tunes, tmp_path):
    """The folder that `study demo` would serve, with a shorter wait on each clip."""
    return shutil.copytree(made_tunes, tmp_path / "study")
