"""Every stored policy and file of counts in `tests/samples` opens whole, and can be put to work."""

import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._fixes.rule import Rule
from offchart._serve.counts import read_counts
from offchart._serve.manifest import POLICY_VERSION
from tests.serve.policies import files

SAMPLES = Path(__file__).parents[1] / "samples"
FOLDERS = sorted(path.parent for path in SAMPLES.glob("*/policy.json"))
each_policy = pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)


def stored(path):
    return json.loads(path.read_text(encoding="utf-8"))


def table_in(folder):
    return pd.read_csv(folder / "policy.csv", dtype={"item": object})


def export_for(folder, users):
    """Return requests of a policy's items and an unknown one, with simulated scores."""
    random, items = np.random.default_rng(0), [*table_in(folder)["item"], "unknown"]
    rows = pd.DataFrame({"user": np.repeat(range(users), len(items)), "item": items * users})
    rows["score"] = 3 * random.lognormal(size=len(rows))
    rows["rank"] = rows.groupby("user")["score"].rank(ascending=False).astype(int)
    return rows.astype({"user": str}).astype({"user": object, "item": object})


def numbers(value):
    if isinstance(value, dict | list):
        return set().union(*map(numbers, value.values() if isinstance(value, dict) else value))
    return {value} if isinstance(value, int | float) else set()


def test_every_kind_of_rule_has_a_sample_of_the_newest_format():
    newest = [
        x
        for x in (stored(each / "policy.json") for each in FOLDERS)
        if x["format_version"] == POLICY_VERSION
    ]
    rules = [each["rule"] for each in newest] + [x["live"]["worth"] for x in newest if x["live"]]
    assert {rule["kind"] for rule in rules} == set(Rule.kinds)
    assert any(each["business_rules"]["bounds"] for each in newest)


@each_policy
def test_a_policy_opens_whole_and_is_written_again_whole(folder, tmp_path):
    oc.read_policy(folder).write(tmp_path / "once")
    before, after = (stored(each / "policy.json") for each in (folder, tmp_path / "once"))
    if before.pop("format_version") == POLICY_VERSION:
        assert before.items() <= after.items()
    assert numbers(before) <= numbers(after)
    pd.testing.assert_frame_equal(
        table_in(folder), table_in(tmp_path / "once"), check_like=True, check_dtype=False
    )
    oc.read_policy(tmp_path / "once").write(tmp_path / "twice")
    assert files(tmp_path / "once") == files(tmp_path / "twice")


@each_policy
def test_a_policy_ranks_as_the_query_that_its_own_release_wrote(folder):
    policy, rows = oc.read_policy(folder), export_for(folder, 10)
    with duckdb.connect() as database:
        database.register("policy", table_in(folder))
        database.register("candidates", rows)
        expected = database.execute((folder / "policy.sql").read_text()).df()
    for user, own in rows.groupby("user"):
        items, scores = policy.rerank(own["item"], own["score"], n=policy.contents.manifest.n)
        assert items == list(expected["item"][expected["user"] == user])
        assert scores == pytest.approx(list(expected["score"][expected["user"] == user]))
    assert policy.check().fallbacks < 5


@each_policy
def test_a_policy_can_be_checked_and_refitted(folder):
    policy, rows = oc.read_policy(folder), export_for(folder, 150)
    log = oc.read_interactions(rows[["user", "item"]].sample(frac=0.2, random_state=0))
    assert policy.check(
        rows.assign(score=rows["score"] + 1000)
        if "weight" in folder.name
        else rows.assign(score=rows["score"] / 1000),
        log=log,
    ).drifted
    with pytest.raises(oc.WithheldError, match="not fitted again"):
        policy.refit(log, rows[rows["user"] == "0"])
    again = policy.refit(log, rows, force=True)
    assert (str(again), again.arm("7")) == (str(policy), policy.arm("7"))
    assert not again.check(rows, log=log).drifted


def test_format_2_ranks_as_release_1_1_did():
    policy = oc.read_policy(SAMPLES / "policy-2")
    request = ["i0", "i1", "i2", "new"], [9, 7, 6.5, 2]
    frozen = [0.03738408, 0.03380065, 0.02926493, 0.01311029]
    assert policy.rerank(*request)[1] == pytest.approx(frozen)
    assert policy.live().rerank(*request, n=2)[1] == pytest.approx([0.0651087, 0.06117603])
    assert policy.rerank(list("abc"), [9000, 7000, 4000])[0] == list("abc")


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("live-counts-*")), ids=lambda path: path.name)
def test_live_counts_open_whole(path):
    assert (
        read_counts(path).model_dump(mode="json", exclude_unset=True).items()
        >= stored(path).items()
    )
    live = oc.read_policy(SAMPLES / "policy-2").live()
    live.restore(path)
    shares = pd.DataFrame(each["slots"] for each in stored(path)["replicas"].values())
    assert live.exposure() == pytest.approx(shares.sum().to_dict())
