"""`tests/samples` has each version of each stored format, and each kind of result, and all open.

The data in them is simulated. The feature cache, the progress of `gather` and the study's database
are also put to work, beside the other tests of their features.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import offchart as oc
from offchart._audio.cache import CACHE_VERSION
from offchart._data.records import SCHEMA_VERSION, Written
from offchart._gather.journal import FORMAT_VERSION as PROGRESS_VERSION
from offchart._run.state import STATE_VERSION
from offchart._serve.counts import COUNTS_VERSION
from offchart._serve.manifest import POLICY_VERSION
from offchart._stored import KINDS
from offchart._study.folder import VERSION as STUDY_VERSION
from offchart._study.folder import read_study

SAMPLES = Path(__file__).with_name("samples")
SOURCE = Path(oc.__file__).parent
MIGRATIONS = len(list(SOURCE.glob("_study/migrations/versions/0*.py")))


def stored(path):
    return json.loads(path.read_text(encoding="utf-8"))


def each_sample(pattern):
    paths = sorted(SAMPLES.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=[str(p.relative_to(SAMPLES)) for p in paths])


def in_json(key):
    return lambda path: stored(path).get(key)


def in_sqlite(query):
    def version(path):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            return database.execute(query).fetchone()[0]

    return version


def in_dump(path):
    return int(re.search(r"offchart_version\"? VALUES ?\('(\d+)'", path.read_text())[1])


# Each format's newest version, its samples, and how to read the version of one.
FORMATS = {
    "results": (SCHEMA_VERSION, "*.json", in_json("schema_version")),
    "policy": (POLICY_VERSION, "*/policy.json", in_json("format_version")),
    "state of run": (STATE_VERSION, "*/state.json", in_json("format_version")),
    "live counts": (COUNTS_VERSION, "live-counts-*.json", in_json("format_version")),
    "study folder": (STUDY_VERSION, "*/study.json", in_json("version")),
    "study database on SQLite": (MIGRATIONS, "*/sqlite.sql", in_dump),
    "study database on PostgreSQL": (MIGRATIONS, "*/postgresql.sql", in_dump),
    "feature cache": (CACHE_VERSION, "*/features.sqlite", in_sqlite("PRAGMA user_version")),
    "gather's progress": (PROGRESS_VERSION, "*.progress", in_sqlite("SELECT version FROM run")),
}
RESULTS = [path for path in sorted(SAMPLES.glob("*.json")) if "kind" in stored(path)]


@pytest.mark.parametrize("name", FORMATS)
def test_every_version_of_a_format_has_a_sample(name):
    newest, pattern, version_of = FORMATS[name]
    found = {version_of(path) for path in SAMPLES.glob(pattern)} - {None}
    assert found == set(range(1, newest + 1))


def test_every_kind_of_result_can_be_read_and_has_a_sample():
    public = [getattr(oc, name) for name in oc.__all__]
    classes = {each for each in public if isinstance(each, type) and issubclass(each, oc.Result)}
    assert classes - {oc.Result} == set(KINDS.values())
    newest = [each for each in map(stored, RESULTS) if each["schema_version"] == SCHEMA_VERSION]
    assert {each["kind"] for each in newest} == set(KINDS)


def leaves(value, path=""):
    """Yield each value in some JSON, with its place, such as "arms.0.name"."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, float):
        yield path, float(f"{value:.12g}")  # version 1 held some figures twice, rounded apart
    else:
        yield path, value.removeprefix("Warning: ") if isinstance(value, str) else value


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.name)
def test_a_result_opens_whole(path, tmp_path):
    sample, result = stored(path), oc.read_results(path)
    opened = json.loads(result.to_json(users=True))
    assert opened["schema_version"] == SCHEMA_VERSION
    result.write(tmp_path / "again.json", users=True)
    assert oc.read_results(tmp_path / "again.json") == result
    now = dict(leaves(opened))
    if sample.pop("schema_version") == SCHEMA_VERSION:
        assert dict(leaves(sample)).items() <= now.items()
        return
    # A value is in its old place. If that place is gone, or is in a list of notes, it has moved.
    anywhere = {(type(value) is bool, value) for value in now.values()}
    lost = [
        place
        for place, value in leaves(sample)
        if value is not None
        and now.get(place) != value
        and not (
            (place not in now or place.startswith("notes."))
            and (type(value) is bool, value) in anywhere
        )
    ]
    assert lost == []


@pytest.mark.slow
@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.name)
def test_a_result_makes_a_report_and_every_table(path, tmp_path):
    result = oc.read_results(path)
    oc.report(result).write(tmp_path / "report.html")
    assert "<table" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(figure.subject for figure in result.summary().highlights)
    assert len(result.to_pandas().columns) > 1
    for name in result.tables:
        frame = result.to_polars(name)
        assert not any(kind.is_nested() for kind in frame.dtypes)
        result.write(tmp_path / "table.md", name)
        assert len((tmp_path / "table.md").read_bytes().splitlines()) == len(frame) + 2 > 2


def test_what_commands_print_of_a_written_file_has_samples_that_open_whole():
    records = {frozenset(each.model_fields): each for each in Written.__subclasses__()}
    samples = [stored(path) for path in SAMPLES.glob("printed/*.json")]
    opened = set()
    for sample in samples:
        [record] = [each for fields, each in records.items() if fields >= sample.keys()]
        assert record.model_validate(sample).model_dump(mode="json", exclude_unset=True) == sample
        opened.add(record)
    assert opened == set(records.values())


@each_sample("*/study.json")
def test_a_study_opens_with_every_answer(path, tmp_path):
    folder = shutil.copytree(path.parent, tmp_path / "study")
    [dump] = [each for each in folder.glob("*.sql") if each.stem != "postgresql"]
    with closing(sqlite3.connect(folder / "answers.sqlite")) as database:
        database.executescript(dump.read_text())
        ratings = database.execute(
            "SELECT rating FROM offchart_trials WHERE rating IS NOT NULL AND item IS NOT NULL"
        ).fetchall()
    settings = read_study(folder).manifest.model_dump(mode="json", exclude_unset=True)
    assert settings == stored(path)
    oc.study_export(folder, tmp_path / "answers.csv")
    answers = pd.read_csv(tmp_path / "answers.csv").drop_duplicates(["participant", "item"])
    assert sorted(answers.rating) == sorted(rating for (rating,) in ratings) != []
