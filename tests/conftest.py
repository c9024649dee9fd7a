import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

import offchart as oc

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# These run whole commands, decode sound, or start a server or a cluster.
SLOW = "cli/", "audio/", "study/web/", "engine/test_cluster.py", "tune/"


def pytest_collection_modifyitems(items):
    for item in items:
        is_listed = item.nodeid.removeprefix("tests/").startswith(SLOW)
        if is_listed or {"data", "demo_files"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    folder = os.environ.get("OFFCHART_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set OFFCHART_TEST_DATA (see docs/development.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def demo_files(tmp_path_factory):
    """The folder that `offchart demo` writes. Copy it before changing anything in it."""
    folder = tmp_path_factory.mktemp("demo")
    oc.demo(folder)
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run offchart in an empty folder, check its exit status, and return stdout and stderr."""
    from offchart._cli.app import app

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
