import json
from pathlib import Path

import pytest

from offchart import InputError
from offchart._data.records import Record
from offchart._evaluate.gates import RECOMMENDERS, Gates, Subject
from offchart._evaluate.metrics import METRICS
from offchart._report.gates import failure, gate_findings, move_tables, requirement_tables

SAMPLES = Path(__file__).parents[1] / "samples"


class Row(Record):
    name: str
    evenness: float | None
    unknown_share: float | None = None


class Earlier(Record):
    schema_version: int = 1
    kind: str = "audit"
    rows: list[Row]


ROWS = Subject("audit", "row", Row, ["evenness", "unknown_share"])


def rows(**evenness):
    return [Row(name=name, evenness=value) for name, value in evenness.items()]


def gates(require=(), **evenness):
    return Gates(ROWS, require, Earlier(rows=rows(**evenness)))


@pytest.mark.parametrize(
    ("rule", "now", "met", "bound"),
    [
        ("evenness>=baseline-5%", 0.191, True, 0.19),
        ("evenness>=baseline-5%", 0.189, False, 0.19),
        ("a:Evenness <= Baseline + 10 % ", 0.23, False, 0.22),
        ("evenness>=baseline", 0.2, True, 0.2),
        ("evenness>baseline", 0.2, False, 0.2),
        ("evenness>=15%", 0.16, True, 0.15),
    ],
)
def test_a_relative_rule_is_a_share_of_the_baseline(rule, now, met, bound):
    [outcome] = gates(rule, a=0.2).requirements(rows(a=now))
    assert (outcome.met, outcome.value, outcome.bound) == (met, now, pytest.approx(bound))


def test_rows_match_by_name_and_one_without_a_baseline_fails():
    gate = gates("evenness>=baseline", a=0.1, b=0.5)
    assert gate.check_names(["b", "a", "c"]) == ['Warning: the baseline has no row named "c".']
    b, a, c = gate.requirements(rows(b=0.3, a=0.3, c=0.9))
    assert (b.met, a.met, c.met) == (False, True, False)
    assert "the baseline has no such figure" in failure(c)
    assert "its value is 0.3, and the bound is 0.5" in failure(b)


def test_single_rows_match_whatever_their_names():
    gate = gates("evenness>=baseline-5%", monday=0.2)
    assert gate.check_names(["tuesday"]) == []
    assert not gate.requirements(rows(tuesday=0.1))[0].met
    moves = gate.moves(rows(tuesday=0.1))
    assert move_tables(moves, METRICS, "Row")[0].rows == [
        ["tuesday (was monday)", "Evenness", "0.2000", "0.1000", "-50.0%"]
    ]
    assert "Evenness went from 0.2000 to 0.1000" in gate_findings([], moves, METRICS)[0]


def test_a_baseline_that_shares_no_name_is_refused():
    with pytest.raises(InputError, match='It has "a", "b"; here are "c"'):
        gates(a=0.1, b=0.2).check_names(["c"])


@pytest.mark.parametrize(
    ("require", "unknown", "met"),
    [
        (["evenness>0.1"], 0.05, [True]),
        (["evenness>0.1"], 0.9, [False]),
        (["evenness>0.1", "unknown_share<30%"], 0.2, [True, True]),
        (["evenness>0.1", "unknown_share<30%"], 0.4, [True, False]),
    ],
)
def test_many_unknown_ids_fail_a_rule_unless_the_user_sets_their_limit(require, unknown, met):
    row = Row(name="a", evenness=0.5, unknown_share=unknown)
    outcomes = Gates(ROWS, require, None).requirements([row])
    assert [each.met for each in outcomes] == met
    assert ("unknown ids" in requirement_tables(outcomes, "Row")[0].rows[0][-1]) == (met == [False])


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
    with pytest.raises(InputError, match=message):
        Gates(RECOMMENDERS, rule, baseline and SAMPLES / baseline)


def test_an_audit_of_the_first_release_is_a_baseline(tmp_path):
    stored = json.loads((SAMPLES / "audit-v1.json").read_text())
    now = [RECOMMENDERS.row.model_validate(each) for each in stored["recommenders"]]
    gate = Gates(RECOMMENDERS, "epc>=baseline", SAMPLES / "audit-v1.json")
    assert [each.met for each in gate.requirements(now)] == [True] * len(now)
    assert gate_findings([], gate.moves(now), METRICS) == ["Nothing has moved since the baseline."]

    stored["recommenders"][0]["epc"] = "high"
    (tmp_path / "damaged.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"damaged at 0\.epc"):
        Gates(RECOMMENDERS, (), tmp_path / "damaged.json")
