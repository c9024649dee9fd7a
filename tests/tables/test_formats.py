"""What other programs' formats mean: Delta, Spark's times, workbooks, JSON and batch jobs."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import offchart as oc
from offchart._data.tables.output import Tabular
from tests.inputs.test_ranked import block_of, lists_of


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write_delta():
    return pytest.importorskip("deltalake").write_deltalake


def save_lines(name, records):
    Path(name).write_text("".join(f"{json.dumps(each)}\n" for each in records))
    return name


def change_log(change):
    """Pass each action that adds or removes a file of the Delta table `d` through a function."""
    for commit in Path("d/_delta_log").glob("*.json"):
        actions = [*map(json.loads, commit.read_text().splitlines())]
        for action in actions:
            if file := action.get("add") or action.get("remove"):
                change(file)
        save_lines(commit, actions)


@pytest.mark.parametrize("prefix", ["x7", "_x7", "Qx7p"])
def test_a_delta_table_with_random_prefixes_is_read_by_its_log(write_delta, prefix):
    for items in ["old", "old"], ["a", "b"]:
        rows = pa.table({"user": ["u1", "u1"], "item": items, "algorithm": ["als", "k/nn"]})
        write_delta("d", rows, mode="overwrite", partition_by=["algorithm"])
    Path("d", prefix).mkdir()
    for file in [*Path("d").glob("algorithm=*/*.parquet")]:
        shutil.move(file, Path("d", prefix))
    change_log(lambda file: file.update(path=f"{prefix}/{Path(file['path']).name}"))
    assert lists_of(oc.read_scores("d", name="als")) == {"u1": ["a"]}
    assert lists_of(oc.read_scores("d", name="k/nn")) == {"u1": ["b"]}
    assert lists_of(oc.read_scores("d/algorithm=als")) == {"u1": ["a"]}
    assert list(oc.read_interactions(f"d/{prefix}/*.parquet").item_ids) == ["a", "b"]


def test_a_delta_table_may_gain_a_column(write_delta):
    write_delta("d", pa.table({"user": ["u1"], "item": ["a"]}))
    later = pa.table({"user": ["u2"], "item": ["b"], "score": [0.5]})
    write_delta("d", later, mode="append", schema_mode="merge")
    export = oc.read_scores("d")
    assert lists_of(export) == {"u1": ["a"], "u2": ["b"]}
    assert block_of(export).data.tolist() == [0.5, 0.5]


def test_deletion_vectors_are_refused_only_once_a_table_has_one(write_delta):
    rows = pa.table({"user": ["u1"] * 30, "item": range(30)})
    write_delta("d", rows, configuration={"delta.enableDeletionVectors": "true"})
    assert len(oc.read_interactions("d").item_ids) == 30
    # Row 0 as a portable roaring bitmap after Delta's magic number, padded, in Z85.
    vector = {
        "storageType": "i",
        "pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg00000",
        "sizeInBytes": 34,
        "cardinality": 1,
    }
    change_log(lambda file: file.update(deletionVector=vector))
    with pytest.raises(oc.InputError, match="with deletion vectors"):
        oc.read_interactions("d")


def test_sparks_times_reach_the_year_9999():
    times = [datetime(2024, 1, 2, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)]
    table = pa.table({"user": [1, 2], "item": [3, 3], "timestamp": times})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    found = oc.read_interactions("t.parquet").to_pandas().timestamp
    assert found.tolist() == [each.timestamp() for each in times]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_skipped(state):
    book = openpyxl.Workbook()
    for sheet, item in (book.active, "old"), (book.create_sheet(), "new"):
        sheet.append(["user", "item"])
        sheet.append(["u1", item])
    book.active, book.worksheets[0].sheet_state = 1, state
    book.save("t.xlsx")
    log = oc.read_interactions("t.xlsx")
    assert list(log.item_ids) == ["new"]
    assert not any(note.startswith("Warning") for note in log.notes)


@pytest.mark.parametrize(
    "content",
    [
        '{"user":1,"item":1.10}\n{"user":1,"item":1.1}\n{"user":1,"item":1e3}',
        '[{"user": "u", "items": [1.10, 1.1, 1e3]}]',
        '{"user": "u", "items": [1.10, 1.1, 1e3], "note": "[2.50, 1]"}',
        '{"u": [1.10, 1.1, 1e3]}',
    ],
)
def test_numbers_that_are_ids_in_json_stay_as_written(content):
    Path("t.json").write_text(content)
    assert [*lists_of(oc.read_scores("t.json")).values()] == [["1.10", "1.1", "1e3"]]


def test_infinity_is_written_to_json_as_null():
    class Infinite(Tabular):
        def _columns(self):
            return {"value": [1.5, float("inf"), -float("inf")]}

    Infinite().write("t.json")
    assert json.loads(Path("t.json").read_text()) == [{"value": v} for v in (1.5, None, None)]


def request(user, items=None, scores=None):
    if items is None:
        return {"input": {"userId": user}, "output": None, "error": f"User {user} is unknown"}
    output = {"recommendedItems": items} | ({"scores": scores} if scores else {})
    return {"input": {"userId": user}, "output": output, "error": None}


def test_a_batch_jobs_errors_are_counted_and_cost_no_score():
    lines = [*(request(f"x{at}") for at in range(3000)), request("u1", ["a", "b"], [0.75, 0.25])]
    export = oc.read_scores(save_lines("job.json.out", lines))
    assert lists_of(export) == {"u1": ["a", "b"]}
    assert block_of(export).data.tolist() == [0.75, 0.25]
    (note,) = (note for note in export.notes if note.startswith("Warning"))
    assert "3,000 lines of 3,001" in note
    assert '"User ... is unknown"' in note
    with pytest.raises(oc.InputError, match="3,000 lines of 3,000 with an error"):
        oc.read_scores(save_lines("job.json.out", lines[:-1]))


def test_empty_lists_at_the_start_cost_no_score():
    lines = [*(request(f"x{at}", []) for at in range(3000)), request("u1", ["a"], [0.75])]
    assert block_of(oc.read_scores(save_lines("job.jsonl", lines))).data.tolist() == [0.75]


ROWS = [
    {"user": user, "item": f"00{item}", "price": item + 0.5, "note": None, "new": item == 1}
    for user in (1, 2)
    for item in range(1, 6)
]


def sides(name):
    written = oc.write_split(name, "parts", by="random")
    return Path(written.train), Path(written.test)


def in_order(rows):
    return sorted(rows, key=lambda row: (row["user"], row["item"]))


@pytest.mark.parametrize("form", ["lines", "array", "columns"])
def test_a_split_keeps_the_types_of_json(form):
    columns = {key: [row[key] for row in ROWS] for key in ("user", "item", "price")}
    if form == "lines":
        texts = [side.read_text() for side in sides(save_lines("t.jsonl", ROWS))]
        found = [json.loads(line) for text in texts for line in text.splitlines()]
    else:
        Path("t.json").write_text(json.dumps(ROWS if form == "array" else columns, indent=1))
        found = [row for side in sides("t.json") for row in json.loads(side.read_text())]
    kept = columns if form == "columns" else ROWS[0]
    assert in_order(found) == [{key: row[key] for key in kept} for row in ROWS]


def test_a_split_keeps_the_types_of_a_workbook():
    book, rows = openpyxl.Workbook(), [row | {"seen": datetime(2024, 1, 2, 3)} for row in ROWS]
    for cells in [["Sales"], [], [None, *rows[0]], *([None, *row.values()] for row in rows)]:
        book.active.append(cells)
    book.active["A1"], book.active["B1"] = None, "Sales"
    book.save("t.xlsx")
    sheets = [[*openpyxl.load_workbook(side).active.values] for side in sides("t.xlsx")]
    found = [dict(zip(sheet[0], row, strict=True)) for sheet in sheets for row in sheet[1:]]
    assert in_order(found) == rows


def test_a_split_leaves_an_empty_cell_and_an_empty_heading_empty():
    lines = [f"{row['user']},{row['item']},,x" for row in ROWS]
    Path("t.csv").write_text("\n".join(["user,item,,it's", *lines]))
    found = [line for side in sides("t.csv") for line in side.read_text().splitlines()[1:]]
    assert sorted(found) == lines
    assert Path("parts/test.csv").read_text().startswith("user,item,,it's\n")
