import os
import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.study.making import Site, make_study


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in ("LASTFM_API_KEY", "LASTFM_API_URL", "OFFCHART_DATABASE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    """The URL of an empty database: None for SQLite."""
    if request.param == "sqlite":
        yield None
        return
    server = os.environ.get("OFFCHART_TEST_POSTGRES")
    if not server:
        pytest.skip("needs PostgreSQL: set OFFCHART_TEST_POSTGRES to a server's URL")
    address, name = sa.make_url(server), f"study_{secrets.token_hex(6)}"
    engine = sa.create_engine(
        address.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield address.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture
def serve():
    """Serve a study's folder until the test ends."""
    with ExitStack() as opened:
        yield lambda folder, database=None: Site(Path(folder), database, opened)


@pytest.fixture
def site(tmp_path, serve):
    """Make a study and serve it."""

    def open_site(arms=None, *, database=None, **settings):
        return serve(make_study(tmp_path, arms, **settings), database)

    return open_site
