"""Rules and baselines, through `audit`."""

import json
from pathlib import Path

import pandas as pd
import pytest

import offchart as oc
from tests.logs import log_from, skewed_log

SAMPLES = Path(__file__).parents[1] / "samples"
LOG = log_from(**{f"u{at}": "seen" for at in range(10)}, other="a b")
TEST = pd.DataFrame({"user": [f"u{at}" for at in range(10)], "item": "a"})


def lists(right, unknown=0):
    """Return lists of one item for the ten users."""
    items = ["a"] * right + ["z"] * unknown + ["b"] * (10 - right - unknown)
    return TEST.assign(item=items, rank=1)


def audit(require=(), baseline=None, *, test=TEST, n=1, **right):
    models = {name: lists(each) if isinstance(each, int) else each for name, each in right.items()}
    return oc.audit(LOG, models, test=test, n=n, require=require, baseline=baseline)


@pytest.mark.parametrize(
    ("rule", "now", "met", "bound"),
    [
        ("precision>=baseline-25%", 4, True, 0.375),
        ("precision>=baseline-25%", 3, False, 0.375),
        ("a:Precision <= Baseline + 10 % ", 6, False, 0.55),
        ("precision>=baseline", 5, True, 0.5),
        ("precision>baseline", 5, False, 0.5),
        ("precision>=15%", 2, True, 0.15),
    ],
)
def test_a_relative_rule_is_a_share_of_the_baseline(rule, now, met, bound):
    [outcome] = audit(rule, audit(a=5), a=now).requirements
    assert (outcome.met, outcome.value, outcome.bound) == (met, now / 10, pytest.approx(bound))


def test_rows_match_by_name_and_one_without_a_baseline_fails():
    result = audit("precision>=baseline", audit(a=1, b=5), b=3, a=3, c=9)
    assert 'the baseline has no recommender named "c".' in result.warnings
    assert [(each.met, each.bound) for each in result.requirements] == [
        (False, 0.5),
        (True, 0.1),
        (False, None),
    ]


def test_single_rows_match_whatever_their_names():
    result = audit("precision>=baseline-5%", audit(monday=2), tuesday=1)
    assert not result.requirements[0].met
    move = next(each for each in result.moves if each.metric == "precision")
    assert (move.baseline, move.before, move.after, move.change) == ("monday", 0.2, 0.1, -0.5)


def test_a_baseline_that_shares_no_name_is_refused():
    with pytest.raises(oc.InputError, match='It has "a", "b"; here are "c"'):
        audit((), audit(a=1, b=2), c=1)


@pytest.mark.parametrize(
    ("require", "unknown", "met"),
    [
        (["precision>0.1"], 1, [True]),
        (["precision>0.1"], 4, [False]),
        (["precision>0.1", "unknown_share<30%"], 2, [True, True]),
        (["precision>0.1", "unknown_share<30%"], 4, [True, False]),
    ],
)
def test_many_unknown_ids_fail_a_rule_unless_the_user_sets_their_limit(require, unknown, met):
    outcomes = audit(require, a=lists(5, unknown)).requirements
    assert [each.met for each in outcomes] == met
    assert outcomes[0].too_many_unknown == (met == [False])


@pytest.mark.parametrize(
    ("rule", "baseline", "message"),
    [
        ("evenness>=baseline-5%", None, "needs a baseline"),
        ("evenness>=baseline-0.05", "audit-v1.json", "percent sign"),
        ("evenness>=baseline*2", "audit-v1.json", "is not a requirement"),
        ("evenness>=1e999", None, "too large"),
        ("evenness>=baseline", "tail-v1.json", 'a result of "tail"'),
        ("evenness>=baseline", "missing.json", "Cannot read"),
        ("evenness>=baseline", "policy-1/policy.csv", "is not JSON"),
    ],
)
def test_a_bad_rule_or_baseline_is_refused(rule, baseline, message):
    with pytest.raises(oc.InputError, match=message):
        audit(rule, baseline and SAMPLES / baseline, a=1)


def test_a_baseline_that_was_measured_in_another_way_is_refused():
    with pytest.raises(oc.InputError, match="lists of 2 items, and this audit has 1"):
        audit("precision>=baseline", audit(a=5, n=2), a=5)
    few = audit(a=2, test=TEST[:4])
    with pytest.raises(oc.InputError, match="judged on 10 users, and in the baseline on 4"):
        audit("evenness>=baseline", few, a=5)
    assert audit("precision>=baseline", few, a=5).requirements[0].met

    rows = skewed_log(40, 30, 0.3).to_pandas()[["user", "item"]].sample(frac=1, random_state=0)
    dated = rows.assign(timestamp=range(1_700_000_000, 1_700_000_000 + len(rows)))
    at_random = oc.audit(dated, "popular", split_by="random")
    with pytest.raises(oc.InputError, match="same split_by="):
        oc.audit(dated, "popular", require="epc>=baseline", baseline=at_random)


def test_an_audit_of_the_first_release_is_a_baseline(tmp_path):
    stored = json.loads((SAMPLES / "audit-v1.json").read_text())
    before = stored["recommenders"][0]
    models = {before["name"]: 5}
    result = audit("epc>=baseline", SAMPLES / "audit-v1.json", n=stored["n"], **models)
    assert result.requirements[0].bound == before["epc"]

    before["epc"] = "high"
    (tmp_path / "damaged.json").write_text(json.dumps(stored))
    with pytest.raises(oc.InputError, match=r"damaged at recommenders\.0\.epc"):
        audit((), tmp_path / "damaged.json", **models)
