import bz2
import gzip
import json
import zipfile
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import offchart as oc
from offchart._data.inputs import pairs as pairs_module
from offchart._data.tables import delimited

ROWS = [("u1", "Björk", 2.5), ("u1", "007", 1), ("u2", "7", 3), ("u3", "Björk", 4), ("u3", "7", 1)]
CLEAN = {(user, item): value for user, item, value in ROWS}
HEADER = "user", "item", "plays"


def text(separator=",", header=HEADER, end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in [header, *ROWS] if row)


def pairs(log):
    return {(user, item): value for user, item, value, *_ in log.to_pandas().to_numpy()}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, name="log.csv", **flags):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return oc.read_interactions(name, reading=oc.Reading(**flags))

    return read


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SPELLINGS = {
    **{f"separator {each!r}": text(each) for each in [",", ";", "\t", "|", "::", " ", ", "]},
    **{f"no header {each!r}": text(each, None) for each in [",", "\t", "::", " "]},
    "BOM": text().encode("utf-8-sig"),
    "CRLF": text(end="\r\n"),
    "CR": text(end="\r"),
    "no last line end": text().rstrip(),
    "UTF-16": text("\t").encode("utf-16"),
    "Windows-1252": text().encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
    "bzip2": bz2.compress(text().encode()),
    "decimal commas": text(";").replace("2.5", "2,5"),
    "quoted decimal commas": text().replace("2.5", '"2,5"'),
    "all quoted": '"' + text('","', end='"\n"')[:-1],
    "header in a comment": "# Plays in March\n# " + text(" "),
    "title": "Plays in March\n\n" + text(),
    "padded title": "Plays in March,,\n,,\n" + text(),
    "empty rows": text().replace("u2", "\n,,\n  \nu2") + "\n\n",
    "header again": text().replace("u2", "user,item,plays\nu2"),
    "other case": text(header=("User ID", "ITEM_ID", "Plays")),
    "RecBole": text("\t", ("user_id:token", "item_id:token", "rating:float")),
    "trailing separator": text(end=",\n"),
    "pandas index": pd.DataFrame(RECORDS).to_csv(),
    "other order": pd.DataFrame(RECORDS)[["plays", "item", "user"]].to_csv(index=False),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "JSON array": json.dumps(RECORDS, indent=2),
    "Parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_as_the_clean_file(read, spelling):
    assert pairs(read(SPELLINGS[spelling])) == CLEAN


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.Table.from_pylist])
def test_data_frames(make):
    assert pairs(oc.read_interactions(make(RECORDS))) == CLEAN


def test_a_scipy_matrix_gives_its_positions_as_ids():
    log = oc.read_interactions(csr_array([[0, 2, 0], [0, 0, 0], [1, 0, 5], [0, 0, 0]]))
    assert pairs(log) == {("0", "1"): 2, ("2", "0"): 1, ("2", "2"): 5}


def test_a_workbook_with_a_title_and_a_second_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Plays")
    for row in [["Plays in March"], [], HEADER, *ROWS[:2], [], HEADER, *ROWS[2:]]:
        sheet.append(row)
    book.save(tmp_path / "log.xlsx")
    log = oc.read_interactions(tmp_path / "log.xlsx")
    assert pairs(log) == CLEAN
    assert any('the sheet "Plays"' in note for note in log.notes)


@pytest.mark.parametrize("path", ["parts", "parts/part-*"])
def test_a_folder_or_a_pattern_of_parts(tmp_path, path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").write_text("done")
    pd.DataFrame(RECORDS[:2]).to_csv(tmp_path / "parts/part-0.csv", index=False)
    pd.DataFrame(RECORDS[2:]).iloc[:, ::-1].to_parquet(tmp_path / "parts/part-1.parquet")
    assert pairs(oc.read_interactions(tmp_path / path)) == CLEAN


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.zip", "w") as archive:
        archive.writestr("log.csv", text())
    assert pairs(oc.read_interactions(tmp_path / "log.zip")) == CLEAN


def test_netflix_blocks(read):
    log = read("1:\n10,3,2005-09-06\n11,5,2005-05-13\n2:\n10,4,2005-10-19\n")
    assert pairs(log) == {("10", "1"): 3, ("11", "1"): 5, ("10", "2"): 4}


def test_trec_judgements_of_0_are_not_relevant(read):
    assert pairs(read("301 0 a 0\n301 0 b 1\n302 0 a 2\n")) == {("301", "b"): 1, ("302", "a"): 2}


def test_a_log_that_starts_with_item_0_is_not_taken_for_judgements(read):
    log = read("".join(f"{user} 0 5 7\n" for user in range(300)) + "1 1 5 7\n")
    assert (len(log.user_ids), list(log.item_ids)) == (300, ["0", "1"])
    assert pairs(read("1 0 5 1700000000\n")) == {("1", "0"): 5}


ODD_IDS = ["007", "7", "9007199254740992", "9007199254740993", "nan", "NA", "null", "None", "1e3"]
ODD_IDS += ["<script>alert(1)</script>", "=1+1", "[bold]x", 'say "hi"', "a,b", "two\nlines"]


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "parquet", "jsonl", "json", "xlsx"])
def test_ids_come_back_as_they_were_written(tmp_path, extension):
    log = oc.read_interactions({"user": ["01"] * len(ODD_IDS), "item": ODD_IDS})
    log.write(tmp_path / f"log.{extension}")
    assert pairs(oc.read_interactions(tmp_path / f"log.{extension}")) == {
        ("01", item): 1 for item in ODD_IDS
    }


def test_a_formula_stays_text_in_a_workbook(tmp_path):
    oc.read_interactions({"user": ["u"], "item": ["=1+1"]}).write(tmp_path / "log.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "log.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_numbers_match_the_same_ids_as_text(read):
    as_text = read("user,item\n1,10\n2,9\n")
    as_numbers = oc.read_interactions(pd.DataFrame({"user": [1.0, 2.0], "item": [10, 9]}))
    assert pairs(as_text) == pairs(as_numbers)
    assert list(as_text.item_ids) == ["9", "10"]


def test_the_first_row_of_text_ids_is_data(read):
    assert set(pairs(read("ann,Blur\nbob,Muse\n"))) == {("ann", "Blur"), ("bob", "Muse")}


@pytest.mark.parametrize("item", ["NA", "Muse"])
def test_a_first_row_whose_id_starts_a_series_is_data(read, item):
    assert set(pairs(read(f"u1,{item}\nu2,007\n"))) == ({("u1", item), ("u2", "007")})


def test_a_header_of_longer_words_above_text_ids(read):
    assert set(pairs(read("buyer_email,product_title\nann,Blur\n"))) == {("ann", "Blur")}


@pytest.mark.parametrize("name", ['"Weird Al', '12" Mix', '"Heroes" live'])
def test_a_stray_quote_swallows_no_row(read, name):
    log = read(f'user\titem\nu1\t{name}\nu2\tb\nu3\t7"\n')
    assert set(pairs(log)) == {("u1", name), ("u2", "b"), ("u3", '7"')}


def test_rows_with_an_empty_id_are_skipped_and_counted(read):
    log = read(text() + ",a,1\nu9,,1\n")
    assert pairs(log) == CLEAN
    assert "Warning: log.csv: skipped 2 rows with an empty user or item." in log.notes


def test_a_note_says_which_columns_were_taken(read):
    (note,) = read(text(header=("Customer", "SKU", "Qty"))).notes
    assert note == 'log.csv: read "Customer" as the user, "SKU" as the item, "Qty" as the value.'


def test_flags_choose_columns_by_name_or_number(read):
    content = "user,artist,track,price\nu1,Blur,Song 2,1\nu1,Blur,Tender,3\n"
    with pytest.raises(oc.InputError, match=r'"artist", "track".*item_col='):
        read(content)
    assert pairs(read(content, item_col="TRACK", value_col=4, min_value=2)) == {("u1", "Tender"): 3}


def test_repeats_count_once_by_users_and_add_up_by_value(read):
    log = read("user,item\nu1,a\nu1,a\nu1,a\nu2,b\nu3,b\n")
    for by, counts in ("users", {"a": 1, "b": 2}), ("value", {"a": 3, "b": 2}):
        top = oc.tail(log, popularity_by=by).most_popular
        assert {each.item: each.count for each in top} == counts


INSTANT = datetime(2024, 7, 11, 9, 7, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "spelled",
    [
        "1720688820",
        "1720688820000",
        "2024-07-11T09:07:00Z",
        "2024-07-11 11:07:00+02:00",
        "2024-07-11 09:07",
        '"11 Jul 2024, 09:07"',
        '"July 11, 2024 9:07 AM"',
        "11.07.2024 09:07",
    ],
)
def test_every_spelling_of_a_date_is_the_same_instant(read, spelled):
    assert read(f"user,item,date\nu1,a,{spelled}\n").to_pandas().timestamp.tolist() == [INSTANT]


def test_day_or_month_first_is_settled_by_the_column_or_asked(read):
    rows = "user,item,date\nu1,a,11/07/2024 09:07\n"
    assert read(rows + "u2,a,25/07/2024 09:07\n").to_pandas().timestamp[0] == INSTANT
    ambiguous = r'line 2: "date" is "11/07/2024 09:07", and no row shows whether the day or'
    with pytest.raises(oc.InputError, match=ambiguous):
        oc.split(read(rows + "u2,a,03/04/2024 09:07\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text() + "\nu4,a,n/a\n", r'log.csv, line 8: "plays" is "n/a", not a number.*value_col='),
        (text() + "u4,a,1,oops\n", r'log.csv, line 7: the row has 4 columns.*column 4 is "oops"'),
        (text() + "u4,a,inf\n", "line 7"),
        ("user;item;plays\nu1;a;1.234\n", "line 2.* may be a decimal"),
        ("", "log.csv is empty"),
        ("\n\n", "log.csv is empty"),
        ("user,item\n", "a header and no rows"),
        ("a\nb\n", "no column for the item"),
        (bytes(range(256)) * 9, "not UTF-8 text"),
        (gzip.compress(text().encode())[:-12], "damaged or cut short"),
        (SPELLINGS["Parquet"][:-20], "damaged or cut short"),
        (SPELLINGS["JSON Lines"] + '\n{"user": oops}', "line 6: the JSON is broken"),
        ('{"user": "u", "item": [[["a"]]]}', "holds lists"),
        (text() + "u4," + "x" * 2_000_000, "line 7: the line is over 1,000,000 bytes"),
        (text() + "u4," + "x" * 5000 + ",1", "line 7.* the limit for an id is 4,096"),
        ('{"user": ' + "[" * 100 + "]" * 100 + "}", "over 64 deep"),
        (",".join(["1"] * 10_001), "the limit is 10,000"),
    ],
    ids=lambda each: str(each)[-30:],
)
def test_bad_input_names_the_place_and_the_cause(read, content, message):
    with pytest.raises(oc.InputError, match=message):
        read(content)


def test_a_file_that_unpacks_far_past_its_size_is_refused(read):
    with pytest.raises(oc.InputError, match="unpacks to over 200 times"):
        read(gzip.compress((b"u," + b"a" * 997 + b"\n") * 1000) * 110)


def test_a_missing_file_or_an_address_is_refused(tmp_path):
    with pytest.raises(oc.InputError, match="no such file"):
        oc.read_interactions(tmp_path / "absent.csv")
    with pytest.raises(oc.InputError, match="reads local files"):
        oc.read_interactions("http://127.0.0.1:1/log.csv")


ids = st.sampled_from(["1", "2", "02", "10", "99999999999", "x", "é"])


@pytest.mark.slow
@given(st.lists(st.tuples(ids, ids, st.sampled_from([0.1, 0.2, 0.3, 5])), min_size=1), st.randoms())
def test_blocks_and_row_order_change_nothing(tmp_path_factory, rows, random):
    expected = {}
    for user, item, value in sorted(rows):
        expected[user, item] = expected.get((user, item), 0) + value
    random.shuffle(rows)
    path = tmp_path_factory.getbasetemp() / "shuffled.csv"
    pd.DataFrame(rows, columns=HEADER).to_csv(path, index=False, encoding="utf-8-sig")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", 32)
        patch.setattr(pairs_module, "CHUNK_ROWS", 3)
        log = oc.read_interactions(path)
    assert pairs(log) == {pair: np.float32(value) for pair, value in expected.items()}
    assert log.matrix.has_canonical_format


@pytest.mark.parametrize(
    ("path", "flags", "counts"),
    [
        ("lastfm-2k/user_artists.dat", {}, (1892, 17_632, 92_834)),
        ("lastfm-2k/train.tsv", {}, (1890, 15_416, 74_304)),
        ("gowalla/train.csv.gz", {}, (29_858, 40_981, 810_128)),
        ("movietweetings/ratings.dat", {}, (16_554, 10_506, 100_000)),
        ("online-retail/invoices.csv.gz", {"min_value": 1}, (4339, 3665, 266_802)),
        ("online-retail/invoices.csv.gz", {}, (4339, 3665, 266_802)),
        ("formats/netflix-combined_data.txt", {}, (38_152, 20, 42_813)),
        ("formats/msd-triplets.txt", {}, (92, 4172, 5000)),
        ("formats/book-crossing-ratings.csv", {}, (4287, 29_248, 39_268)),
        ("formats/trec-qrels.txt", {}, (3, 561, 561)),
    ],
)
def test_real_logs(data, path, flags, counts):
    matrix = oc.read_interactions(data / path, **flags).matrix
    assert (*matrix.shape, matrix.nnz) == counts
