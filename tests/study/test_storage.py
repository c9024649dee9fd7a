import csv
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import offchart as oc
from offchart._study.database import VERSION_TABLE, open_database
from offchart._study.folder import read_study
from offchart._study.plan import Trial, draw
from offchart._study.schema import metadata
from offchart._study.storage import Answer, Storage

SAMPLE = Path(__file__).parents[1] / "samples" / "study"
PLAN = [Trial("rare-song", ("a", "b")), Trial(None, asked_rating=2), Trial("other", ("b",))]


@pytest.fixture
def storage(tmp_path, url):
    with closing(Storage(open_database(tmp_path, url, "id", create=True))) as opened:
        yield opened


def join(storage, code, plan=PLAN):
    storage.consent(code)
    number = storage.find(code).number
    storage.assign(number, lambda turn: plan, seeded_by="favorites")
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
    assert [(each.answered, each.total) for each in storage.standings()] == [(1, 3)]
    assert storage.find("code").current.position == 2


def test_a_failed_check_marks_the_participant(storage):
    for code, rating in (("good", 2), ("bad", 5)):
        number = join(storage, code)
        for position in (1, 2, 3):
            storage.answer(number, position, Answer("unknown", rating, 1, 0))
    storage.consent("new")
    table = storage.table()
    assert set(zip(table["rating"], table["attentive"], strict=True)) == {(2, True), (5, False)}
    standings = sorted((each.finished, each.failed_checks) for each in storage.standings())
    assert standings == [(False, 0), (True, 0), (True, 1)]


def test_each_turn_is_given_once_and_a_failed_draw_takes_none(storage):
    turns = []

    def take(number):
        storage.consent(f"code{number}")
        person = storage.find(f"code{number}").number
        assert not storage.assign(person, lambda turn: [], seeded_by="favorites")
        for _ in range(2):
            assert storage.assign(person, lambda turn: turns.append(turn) or PLAN, seeded_by="x")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(take, range(8)))
    assert sorted(turns) == list(range(8))


def test_racing_consents_give_a_prolific_id_one_go(storage):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda code: storage.consent(code, prolific_id="abc"), "wxyz"))
    assert [each.prolific_id for each in storage.standings()] == ["abc"]


def test_a_sign_in_expires(storage):
    storage.sign_in("fresh", 60)
    storage.sign_in("stale", -1)
    assert [storage.is_signed_in(each) for each in ("fresh", "stale", "")] == [True, False, False]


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
    assert len(draw(read_study(sample), 1, 0, favorites=[0])) == 6
    result = oc.study_results(sample)
    assert (result.participants, result.answers) == (3, 18)
    assert "Left out 1 participant who failed an attention check." in result.notes
    cli("study", "export", sample, "-o", "answers.csv")
    rows = list(csv.DictReader(Path("answers.csv").read_text().splitlines()))
    assert {row["arm"] for row in rows} == {"'=near", "far"}
    assert oc.study_results("answers.csv").tests.unknown_rating.f == result.tests.unknown_rating.f


def test_a_newer_study_is_refused(cli, sample):
    (sample / "study.json").write_text(json.dumps({"version": 3}))
    assert "newer offchart" in cli("study", "results", sample, status=2).stderr


@pytest.mark.parametrize("name", ["study.json", "catalog.json", "invitations.csv", "media/a.csv"])
def test_the_export_never_replaces_a_file_of_the_study(cli, sample, name):
    (sample / "invitations.csv").write_text("user,link\n")
    Path("elsewhere").symlink_to(sample)
    before = {file: file.read_bytes() for file in sample.iterdir()}
    assert "own files" in cli("study", "export", sample, "-o", sample / name, status=2).stderr
    with pytest.raises(oc.InputError, match="own files"):
        oc.study_export(sample, f"elsewhere/{name}")
    assert {file: file.read_bytes() for file in sample.iterdir()} == before
    assert oc.study_export(sample, sample / "answers.csv") == 24


def test_the_results_never_replace_a_file_of_the_study(cli, sample):
    run = cli("study", "results", sample, "-o", sample / "study.json", status=2)
    assert "would be lost" in run.stderr
    assert read_study(sample).manifest.version == 1


def test_reading_an_older_study_leaves_its_database_as_it_is(sample):
    before = (sample / "answers.sqlite").read_bytes()
    assert oc.study_results(sample).answers == 18
    assert (sample / "answers.sqlite").read_bytes() == before
    (sample / "answers.sqlite").write_text("not a database" * 20)
    with pytest.raises(oc.InputError, match="Cannot open the database"):
        oc.study_results(sample)
