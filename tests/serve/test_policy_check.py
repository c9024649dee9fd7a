import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import offchart as oc
from tests.logs import simulated_log
from tests.serve.policies import SAMPLE, fitted

LOG = simulated_log(1200, 600, 30_000)


@pytest.fixture(scope="module")
def export():
    return oc.recommend(LOG, "item-knn:k=50", n=150).to_pandas()


def half(export, which):
    return export[export["user"].isin(LOG.user_ids[which::2])]


def policy_for(export, spec="prices:strength=0.4"):
    return fitted(spec, oc.read_scores(half(export, 0)), LOG)


CHANGES = {
    "scale": lambda rows: rows.assign(score=rows["score"] / 100),
    "level": lambda rows: rows.assign(score=expit(rows["score"])),
    "depth": lambda rows: rows[rows["rank"] <= 30],
    "new_items": lambda rows: rows.assign(item=rows["item"] + np.where(rows["rank"] % 4, "", "x")),
}


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["prices:strength=0.4", "bayes:alpha=0.4", "chance:strength=0.4"])
def test_other_users_pass_and_each_change_is_named(spec, export):
    policy, today = policy_for(export, spec), half(export, 1)
    assert not policy.check(today).drifted
    for name, change in CHANGES.items():
        found = policy.check(change(today))
        drifted = {each.name for each in found.signals if each.drifted}
        if (spec[:5], name) == ("bayes", "scale"):  # Its lists stay the same.
            assert not drifted
        else:
            assert {"shape" if (spec[:6], name) == ("prices", "level") else name} <= drifted
            assert found.advice


def test_a_model_that_favours_other_items_is_caught_even_with_the_same_scores(export):
    policy, today = policy_for(export), half(export, 1)
    others = dict(
        zip(LOG.item_ids, np.random.default_rng(0).permutation(LOG.item_ids), strict=True)
    )
    found = policy.check(today.assign(item=today["item"].map(others)))
    assert "favourites" in [each.name for each in found.signals if each.drifted]


def test_an_export_with_seen_items_passes_with_the_log_and_without():
    export = oc.recommend(LOG, "user-knn:k=50", n=150, repeats=True).to_pandas()
    policy, today = policy_for(export), half(export, 1)
    assert not policy.check(today).drifted
    assert not policy.check(today, log=LOG).drifted


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("factor", [1, 100])
def test_a_policy_checks_the_requests_that_it_has_seen(factor, live, export):
    policy = policy_for(export).live() if live else policy_for(export)
    assert (policy.check().requests, policy.check().drifted) == (0, False)
    for _, rows in list(half(export, 1).groupby("user"))[:200]:
        policy.rerank(rows["item"], rows["score"] * factor)
    found = policy.check()
    assert (found.requests, found.drifted) == (200, factor != 1)
    assert found.fallbacks == pytest.approx(0 if factor == 1 else 200, abs=5)


def test_a_policy_of_format_1_has_its_scale_checked():
    rows = pd.DataFrame({"user": np.repeat(range(200), 2), "item": ["7", "b"] * 200})
    policy = oc.read_policy(SAMPLE)
    found = [policy.check(rows.assign(score=[best, 0] * 200)).drifted for best in (1, 0.01, 100)]
    assert found == [False, True, True]


@pytest.mark.slow
def test_the_commands_check_refit_and_write_sql(export, cli, tmp_path):
    policy_for(export).write("P")
    shutil.copy(SAMPLE / "policy.sql", "P/mine.sql")
    LOG.write("log.csv")
    half(export, 1).to_csv("same.csv", index=False)
    CHANGES["scale"](half(export, 1)).to_csv("small.csv", index=False)
    assert "still fits" in cli("policy", "check", "P", "--recs", "same.csv").stdout
    stale = cli("policy", "check", "P", "--recs", "small.csv", "--json", "-o", "c.json", status=1)
    assert "policy refit" in json.loads(stale.stdout)["advice"]
    assert oc.read_results("c.json").drifted
    said = cli("policy", "refit", "P", "log.csv", "--recs", "small.csv", "-o", "P").stderr
    assert "Wrote the policy to P" in said
    cli("policy", "check", "P", "--recs", "small.csv")
    assert (tmp_path / "P/mine.sql").exists()
    assert cli("policy", "sql", "P").stdout == (tmp_path / "P/policy.sql").read_text()
    assert "`user`" in cli("policy", "sql", "P", "--dialect", "spark").stdout
    lost = cli(
        "recommend",
        "log.csv",
        "--recs",
        "small.csv",
        "--policy",
        "P",
        "-o",
        "P/policy.csv",
        status=2,
    )
    assert "would be lost" in lost.stderr
