import os
import secrets
from dataclasses import replace

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from offchart._study.web.app import create_app, open_service
from tests.study.making import make_study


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
def site(tmp_path):
    """Make and open a study, and return its service and a maker of browsers."""

    def open_site(arms=None, *, lastfm=None, **settings):
        service = open_service(make_study(tmp_path, arms, **settings), None)
        service = replace(service, lastfm=lastfm)
        app = create_app(service)
        return service, lambda **options: TestClient(app, **options)

    return open_site
