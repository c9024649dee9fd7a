import csv
import json
import os
import secrets
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import offchart as oc
from offchart._prove.study.database import VERSION_TABLE, open_database
from offchart._prove.study.folder import read_study
from offchart._prove.study.plan import Trial, draw
from offchart._prove.study.schema import metadata
from offchart._prove.study.storage import Answer, Progress, Storage

SAMPLE = Path(__file__).parents[2] / "samples" / "study"
PLAN = [Trial("rare-song", ("a", "b")), Trial(None, asked_rating=2), Trial("other", ("b",))]


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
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
def storage(tmp_path, url):
    with closing(Storage(open_database(tmp_path, url, "id", create=True))) as opened:
        yield opened


def join(storage, code, plan=PLAN):
    storage.consent(code)
    number = storage.find(code).number
    storage.assign(number, plan, seeded_by="favorites")
    return number


def test_the_migrations_give_the_schema(storage):
    with storage.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_racing_requests_store_everything_once(storage):
    def race(rating):
        storage.answer(join(storage, "code"), 1, Answer("song", rating, rating, 0))

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(race, range(1, 6)))
    first = storage.table()
    race(9)
    assert storage.table() == first
    assert first["arm"] == ["a", "b"]
    assert first["rating"] == first["seconds_listened"]
    assert storage.progress() == Progress(consented=1, finished=0, inattentive=0, answers=1)
    assert storage.find("code").current.position == 2


def test_a_failed_check_marks_the_participant(storage):
    for code, rating in (("good", 2), ("bad", 5)):
        number = join(storage, code)
        for position in (1, 2, 3):
            storage.answer(number, position, Answer("unknown", rating, 1, 0))
    storage.consent("new")
    table = storage.table()
    assert set(zip(table["rating"], table["attentive"], strict=True)) == {(2, True), (5, False)}
    assert storage.progress() == Progress(consented=3, finished=2, inattentive=1, answers=4)


def test_erasure_leaves_nothing(storage, tmp_path):
    storage.answer(join(storage, "stays", PLAN[2:]), 1, Answer("song", 4, 1, 0))
    number = join(storage, "leaves")
    storage.answer(number, 1, Answer("song", 4, 1, 0))
    storage.erase("leaves")
    storage.answer(number, 3, Answer("song", 4, 1, 0))
    assert storage.find("leaves") is None
    assert storage.table()["item"] == ["other"]
    assert not any(b"rare-song" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_foreign_or_newer_database_is_refused(storage, tmp_path, url):
    with pytest.raises(oc.InputError, match="another study"):
        open_database(tmp_path, url, "other", create=True)
    with storage.engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '99'")
    with pytest.raises(oc.InputError, match="from a newer offchart"):
        open_database(tmp_path, url, "id", create=True)


def test_reading_does_not_make_a_database(tmp_path, url):
    with pytest.raises(oc.InputError, match="has not been served"):
        open_database(tmp_path, url, "id", create=False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "address", ["mysql://me:hunter2@x/y", "postgresql://me:hunter2@/y?host={}"]
)
def test_a_bad_url_is_refused_without_its_password(tmp_path, address):
    with pytest.raises(oc.InputError) as refusal:
        open_database(tmp_path, address.format(tmp_path), "id", create=True)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "sqlite://folder/answers.sqlite",
        "sqlite:///{}/answers.sqlite?timeout=long",
        "postgresql://me@/y?host={}&port=x",
        "postgresql://me:a@hunter2@/y?host={}",
    ],
)
def test_a_malformed_url_is_explained(tmp_path, address):
    with pytest.raises(oc.InputError, match="must be like") as refusal:
        open_database(tmp_path, address.format(tmp_path), "id", create=True)
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def sample(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "sample")
    with closing(sqlite3.connect(folder / "answers.sqlite")) as database:
        database.executescript((folder / "answers.sql").read_text())
    return folder


def test_the_stored_sample_opens_and_its_export_gives_the_same_results(cli, sample):
    assert len(draw(read_study(sample), 1, favorites=[0])) == 6
    result = oc.study_results(sample)
    assert (result.participants, result.answers) == (3, 18)
    assert "Left out 1 participant who failed an attention check." in result.notes
    cli("study", "export", sample, "-o", "answers.csv")
    rows = list(csv.DictReader(Path("answers.csv").read_text().splitlines()))
    assert {row["arm"] for row in rows} == {"'=near", "far"}
    assert oc.study_results("answers.csv").tests.unknown_rating.f == result.tests.unknown_rating.f


def test_a_newer_study_is_refused(cli, sample):
    (sample / "study.json").write_text(json.dumps({"version": 2}))
    assert "newer offchart" in cli("study", "results", sample, status=2).stderr
