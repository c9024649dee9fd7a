import errno
import json
from pathlib import Path

import pandas as pd
import pytest

import offchart as oc
from tests.logs import simulated_log

MODEL = "train.csv", "--model", "item-knn:k=20"


@pytest.fixture(autouse=True)
def files(cli):
    train, test = oc.split(simulated_log(300, 200, 6000), by="random")
    train.write("train.csv")
    test.write("test.csv")
    names = [f"<script>alert({at})</script>" for at in range(len(train.item_ids))]
    pd.DataFrame({"item": list(train.item_ids), "name": names}).to_csv("items.csv", index=False)


def test_tune_writes_a_policy_that_recommend_applies(cli):
    cli("recommend", *MODEL, "-n", 100, "-o", "top.csv")
    mine = "train.csv", "--recs", "live=top.csv"
    shown = cli("tune", *mine, "--test", "test.csv", "--max-loss", "10%", "--items", "items.csv")
    assert "took no part" in " ".join(shown.stdout.split())
    page = Path("policy/report.html").read_text(encoding="utf-8")
    assert "Being shown is not being bought" in page
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page
    chosen = oc.read_results("policy/tuning.json").chosen
    cli("recommend", *mine, "--policy", "policy", "-o", "lists.parquet")
    audit = json.loads(
        cli("audit", "train.csv", "--test", "test.csv", "--recs", "lists.parquet", "--json").stdout
    )
    assert audit["recommenders"][0]["precision"] == chosen.precision
    assert audit["recommenders"][0]["evenness"] == chosen.evenness
    inputs = json.loads(Path("policy/policy.json").read_text())["provenance"]["inputs"]
    assert [len(inputs[role]["sha256"]) for role in ("log", "test", "recs")] == [64] * 3


def test_json_has_the_fixed_keys_and_writes_nothing(cli):
    result = json.loads(
        cli("tune", *MODEL, "--family", "bayes", "--max-loss", "0.2", "--json").stdout
    )
    assert {"schema_version", "notes", "provenance", "data", "tried", "chosen"} <= set(result)
    assert {"fix", "name", "precision", "evenness", "mean_popularity"} <= set(result["chosen"])
    assert not Path("policy").exists()


def contents(folder):
    return {each.name: each.read_bytes() for each in Path(folder).iterdir()}


def test_a_tuning_that_fails_leaves_the_folder_as_it_was(cli, monkeypatch):
    cli("tune", *MODEL, "--family", "prices", "--max-loss", "20%")
    before = contents("policy")
    assert {"report.html", "tuning.json", "policy.json"} < set(before)
    shown = cli("tune", *MODEL, "--family", "xquad", status=1)
    assert "Nothing fits" in shown.stdout
    assert "--no-strict" in shown.stderr
    pd.read_csv("test.csv")[["user", "item"]].assign(score=9).to_csv("leak.csv", index=False)
    cli("recommend", *MODEL, "-n", 100, "-o", "top.csv")
    pd.concat(map(pd.read_csv, ("leak.csv", "top.csv"))).drop(columns="rank").to_csv(
        "leak.csv", index=False
    )
    leaky = "tune", "train.csv", "--recs", "leak.csv", "--test", "test.csv", "--family", "bayes"
    assert "Apply it with" not in cli(*leaky, status=1).stderr

    def full_disk(report, path):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(oc.Report, "write", full_disk)
        assert (
            "No space"
            in cli("tune", *MODEL, "--family", "bayes", "--max-loss", "30%", status=2).stderr
        )
    assert contents("policy") == before
    assert "earlier run" in cli("tune", *MODEL, "--family", "xquad", "--no-strict").stderr
    assert contents("policy")["policy.csv"] == before["policy.csv"]


def test_a_network_given_as_an_export_is_refused(cli):
    cli("neighbors", "train.csv", "-k", 30, "-o", "links.csv")
    assert (
        "--network"
        in cli("tune", "train.csv", "--recs", "links.csv", "--test", "test.csv", status=2).stderr
    )


def test_recommend_explains_and_summarises(cli):
    flags = "--fix", "prices:strength=0.3", "--dial", "taste", "--explain", "--items", "items.csv"
    result = json.loads(cli("recommend", *MODEL, *flags, "--fill", "--json", "-o", "a.csv").stdout)
    table = pd.read_csv("a.csv")
    assert list(table) == ["user", "item", "rank", "score", "source", "because", "because_name"]
    assert (result["rows"], result["items"]) == (len(table), table["item"].nunique())


def test_audience_keeps_to_its_caps(cli):
    wanted = pd.read_csv("train.csv")["item"].value_counts().index[:5]
    Path("wanted.txt").write_text("\n".join(map(str, wanted)))
    cli(
        "audience",
        *MODEL,
        "--for",
        "wanted.txt",
        "--per-item",
        7,
        "--max-per-user",
        1,
        "-o",
        "a.csv",
    )
    table = pd.read_csv("a.csv")
    assert list(table) == ["item", "user", "rank", "score"]
    assert table["item"].value_counts().to_dict() == dict.fromkeys(wanted, 7)
    assert table["user"].is_unique


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune", *MODEL, "--max-loss", "2"], "as 2% or as 0.02"),
        (["tune", *MODEL, "--max-loss", "nan"], "as 2% or as 0.02"),
        (["tune", *MODEL, "--family", "magic"], "must be one of chance, prices"),
        (["tune", *MODEL, "--by", "artist"], "--items"),
        (["tune", *MODEL, "-o", "items.csv"], "is a file"),
        (["tune", "train.csv"], "--model SPEC"),
        (["recommend", *MODEL, "-o", "out.doc"], "extension"),
        (["recommend", *MODEL, "--fix", "prices", "-o", "out.csv"], "needs a value for strength"),
        (
            ["recommend", *MODEL, "--fix", "bayes:alpha=1", "--policy", ".", "-o", "out.csv"],
            "not both",
        ),
        (["recommend", *MODEL, "--policy", "none", "-o", "out.csv"], "policy.json"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, arguments, message):
    assert message in cli(*arguments, status=2).stderr
    assert len(list(Path().iterdir())) == 3


def test_groups_and_segments_reach_the_files(cli):
    log = pd.read_csv("train.csv")
    for side, column in ("item", "label"), ("user", "plan"):
        ids = log[side].unique()
        pd.DataFrame({side: ids, column: [f"x{at % 3}" for at in range(len(ids))]}).to_csv(
            f"{column}.csv", index=False
        )
    flags = "--items label.csv --by label --groups groups.csv --users plan.csv --segment plan"
    shown = cli("tune", *MODEL, "--family", "prices", "--max-loss", "30%", "--json", *flags.split())
    segments = json.loads(shown.stdout)["unseen"]["segments"]
    assert [each["group"] for each in segments if each["by"] == "plan"] == ["x0", "x1", "x2"]
    groups = pd.read_csv("groups.csv")
    assert len(groups) == 3
    assert groups["slots_before"].sum() == groups["slots_after"].sum() > 0
