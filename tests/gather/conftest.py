import pytest

from offchart._base import web
from tests.gather.service import KEY, running


@pytest.fixture(autouse=True)
def service(monkeypatch, tmp_path):
    """The mock, which also stands in for Last.fm so that no test can reach the real one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(web, "FIRST_PAUSE", 0.001)
    with running() as mock:
        monkeypatch.setenv("LASTFM_API_URL", f"{mock.home}/2.0/")
        monkeypatch.setenv("LASTFM_API_KEY", KEY)
        monkeypatch.setenv("TOKEN", KEY)
        yield mock
