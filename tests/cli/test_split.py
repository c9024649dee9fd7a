import json
from collections import Counter
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import offchart as oc
from tests.logs import skewed_log

ROWS = [f"u{user},i{item},{item + 1},note {item}" for user in (2, 3) for item in range(5)]
ROWS += ["u1,i0,1,only one", "u2,i0,7,again"]


def pairs(log):
    return set(map(tuple, oc.read_interactions(log).to_pandas()[["user", "item"]].to_numpy()))


@pytest.mark.parametrize("seed", range(4))
def test_train_plus_test_is_the_input(cli, seed):
    Path("log.csv").write_text("\n".join(["user,item,plays,remark", *ROWS]))
    printed = json.loads(cli("split", "log.csv", "-o", "out", "--seed", seed, "--json").stdout)
    train, test = (Path(printed[side]).read_text().splitlines()[1:] for side in ("train", "test"))
    assert Counter(train + test) == Counter(ROWS)
    assert (printed["train_rows"], printed["test_rows"]) == (len(train), len(test))
    assert not pairs("out/train.csv") & pairs("out/test.csv")
    assert sorted(user for user, _ in pairs("out/test.csv")) == ["u2", "u3"]


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "parquet", "jsonl", "xlsx"])
def test_the_command_splits_as_the_function_does_in_any_row_order(cli, extension):
    log = skewed_log(100, 50, 0.2)
    log.write(f"log.{extension}")
    cli("split", f"log.{extension}", "-o", "out", "--test-share", 0.3)
    train, test = oc.split(log.to_pandas().sample(frac=1, random_state=0), test_share=0.3)
    assert pairs(f"out/train.{extension}") == pairs(train)
    assert pairs(f"out/test.{extension}") == pairs(test)
    assert test.matrix.nnz / log.matrix.nnz == pytest.approx(0.3, abs=0.02)


def test_a_log_with_times_is_cut_where_the_last_pairs_begin(cli):
    days = pd.date_range("2024-01-01", periods=11)
    pd.DataFrame({"user": "u", "item": [*range(10), 0], "date": days}).to_csv("log.csv")
    assert "Warning" not in cli("split", "log.csv", "-o", "out").stderr
    train, test = oc.split("log.csv")
    assert values("out/test.csv") == values(test) == {"u8": 1, "u9": 1, "u0": 1}
    assert values("out/train.csv") == values(train) == {f"u{item}": 1 for item in range(8)}


@pytest.mark.parametrize("by", ["time", "random"])
def test_rows_that_are_no_hits_stay_in_the_files(cli, by):
    rows = [f"u{at % 3},i{at},{at % 4 and 1},2024-01-{at + 1:02}" for at in range(30)]
    Path("log.csv").write_text("\n".join(["user,item,click,date", *rows]))
    cli("split", "log.csv", "--by", by, "-o", "out")
    train, test = (Path(f"out/{side}.csv").read_text().split()[1:] for side in ("train", "test"))
    assert sorted(train + test) == sorted(rows)
    assert pairs("out/test.csv") == pairs(oc.split("log.csv", by=by)[1])


def test_decimal_commas_keep_their_meaning(cli):
    Path("log.csv").write_text("user;item;weight\nu;a;1,234\nu;b;1,234\n")
    cli("split", "log.csv", "-o", "out")
    assert oc.read_interactions("out/test.csv").matrix.data == pytest.approx([1.234])


def test_a_log_with_no_times_cannot_be_split_by_time(cli):
    skewed_log(9, 9, 0.5).write("log.csv")
    assert "--time-col" in cli("split", "log.csv", "--by", "time", "-o", "out", status=2).stderr
    assert not Path("out").exists()


DATED = """user,item,plays,date
u1,a,1,2024-01-01
u1,a,100,2024-03-05
u1,a,2,2024-02-29 23:59:59
u2,a,4,2024-02-01
u2,b,8,2024-03-01
,b,9,2024-01-01
u3,c,16,2024-04-01
"""


def values(log):
    frame = oc.read_interactions(log).to_pandas()
    return dict(zip(frame.user + frame.item, frame.value, strict=True))


@pytest.mark.parametrize(
    "at", ["2024-03-01", "1 March 2024", "2024-03-01T01:00:00+01:00", 1709251200, date(2024, 3, 1)]
)
def test_nothing_from_after_a_date_reaches_the_training_side(cli, at):
    Path("log.csv").write_text(DATED)
    cli("split", "log.csv", "--at", at, "-o", "out")
    train, test = oc.split("log.csv", at=at)
    assert values("out/train.csv") == values(train) == {"u1a": 3, "u2a": 4}
    assert values("out/test.csv") == values(test) == {"u1a": 100, "u2b": 8, "u3c": 16}
    assert (list(train.user_ids), list(train.item_ids)) == (["u1", "u2"], ["a"])


def test_a_log_that_is_already_read_is_cut_by_its_rows(cli):
    Path("log.csv").write_text(DATED)
    train, test = oc.split(oc.read_interactions("log.csv"), at="2024-03-01")
    assert values(train) == {"u1a": 3, "u2a": 4}
    assert values(test) == {"u1a": 100, "u2b": 8, "u3c": 16}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at 2024-01-01", "no row before 2024-01-01. Its rows run from 2024-01-01 to 2024-04-01"),
        ("--at 2025-01-01", "no row from 2025-01-01"),
        ("--at soon", '--at is "soon", not a date'),
        ("--at 03/02/2024", "whether the day or the month comes first"),
        ("--at 2024-03-01 --test-share 10%", "--at or --test-share, not both"),
    ],
)
def test_a_date_that_cannot_cut_the_log_is_refused(cli, flags, message):
    Path("log.csv").write_text(DATED)
    assert message in cli("split", "log.csv", *flags.split(), "-o", "out", status=2).stderr
    assert not Path("out").exists()


def test_a_random_split_of_a_dated_log_is_warned_of(cli):
    Path("log.csv").write_text(DATED)
    assert "ignores its times" in cli("split", "log.csv", "--by", "random", "-o", "out").stderr
    skewed_log(9, 9, 0.5).write("timeless.csv")
    assert "random" not in cli("split", "timeless.csv", "-o", "out").stderr
