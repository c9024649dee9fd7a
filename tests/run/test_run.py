"""The scheduled job, week after week on a simulated service."""

import json
import shutil
import subprocess
import sys
from copy import deepcopy
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.weeks import ITEMS, USERS, N, Service, date

pytestmark = pytest.mark.slow
SAMPLE = Path(__file__).parents[1] / "samples/run-state-1"
FLAGS = "log.csv", "--recs", "recs.csv", "--state", "state", "-o", "lists.csv", "-n", N, "--repeats"


def run(service, folder="state", **options):
    options = {"at": date(service.week), "n": N, "repeats": True} | options
    return oc.run(service.log, service.export(), state=folder, **options)


def files(folder="."):
    found = sorted(each for each in Path(folder).rglob("*") if each.is_file())
    return {str(each.relative_to(folder)): each.read_bytes() for each in found}


def lists_of(result):
    return result.lists.to_pandas()


def save(service):
    service.log.to_csv("log.csv", index=False)
    service.export().to_csv("recs.csv", index=False)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Three runs, and the week after each."""
    service, folder, results = Service(), tmp_path_factory.mktemp("state"), []
    for _ in range(3):
        results.append(run(service, folder))
        service.live_a_week()
    return service, folder, results


@pytest.fixture
def service(history, tmp_path, monkeypatch):
    """The service at its fourth run, in a folder that has its state."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(history[1], "state")
    return deepcopy(history[0])


def test_it_learns_and_then_serves_all_but_a_stable_holdout(history):
    service, _, (first, second, third) = history
    plain = oc.recommend(service.log, service.export(), n=N, repeats=True).to_pandas()
    assert (first.status, first.reason, first.fix) == ("learning", "first run", None)
    assert lists_of(first).equals(plain.assign(arm="plain"))
    again = oc.recommend(service.log, service.export(), fix=first.policy, force=True).to_pandas()
    assert again.item.equals(plain.item)
    held_out = [set(lists_of(x).query("arm == 'plain'").user) for x in (second, third)]
    assert (second.status, third.status, held_out[0]) == ("serving", "serving", held_out[1])
    assert 0.07 < len(held_out[0]) / USERS < 0.13
    assert (
        lists_of(third)
        .query("arm == 'plain'")
        .item.equals(plain.item[plain.user.isin(held_out[0])])
    )
    assert third.periods[-1].evenness.after > 2 * third.periods[-1].evenness.before


def test_the_ledger_has_what_an_audit_finds_of_the_lists_that_were_written(history):
    service, _, (_, second, third) = history
    log, lists = service.log, lists_of(second).drop(columns="arm")
    past, week = log[log.date < date(1)], log[log.date.between(date(1), date(2), "left")]
    both = {"plain": service.export(), "served": lists}
    before, after = oc.audit(
        past, both, test=week, n=N, repeats=True, experiments=False
    ).recommenders
    entry = third.periods[1]
    assert (entry.at, entry.until, entry.fix) == (date(1), date(2), second.fix)
    assert entry.change == pytest.approx(after.precision / before.precision - 1)
    assert entry.low < entry.change < entry.high
    everyone = oc.audit(past, {"served": lists}, n=N, repeats=True, experiments=False)
    assert entry.evenness.after == pytest.approx(everyone.recommenders[0].evenness, rel=1e-3)
    assert third.periods[-1].change is None


def test_the_stored_policy_gives_each_user_the_list_that_was_written(history):
    service, folder, results = history
    policy, written = oc.read_policy(folder / "policy"), lists_of(results[-1]).groupby("user")
    batch = oc.recommend(service.log, service.export(), fix=policy).to_pandas()
    assert batch.item.equals(lists_of(results[-1]).item)
    live = policy.live()
    for user, rows in list(service.export().groupby("user"))[:60]:
        own, dial = written.get_group(user), float(policy.arm(user) == "fix")
        assert set(own.arm) == {policy.arm(user)}
        for server in policy, live:
            assert server.rerank(rows.item, rows.score, dial=dial)[0] == own.item.tolist()


def test_neither_the_state_nor_the_report_names_a_user(history):
    assert not [name for name, content in files(history[1]).items() if b"u1199" in content]


def test_a_repeated_run_changes_nothing_and_later_rows_play_no_part(service, cli):
    save(service)
    printed = cli("run", *FLAGS, "--at", date(3), "--json")
    first, result = files(), json.loads(printed.stdout)
    assert (result["status"], len(result["periods"]), "Warning" in printed.stderr) == (
        "serving",
        4,
        False,
    )
    cli("run", *FLAGS, "--at", date(3))
    assert files() == first
    service.live_a_week()
    save(service)
    cli("run", *FLAGS, "--at", date(3))
    assert Path("lists.csv").read_bytes() == first["lists.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_after_a_kill_the_next_run_gives_the_bytes_of_one_that_was_never_killed(
    service, monkeypatch
):
    save(service)
    # One in each third of the steps that write the files.
    steps = [str(x) for x in np.random.default_rng(0).integers(21, size=3) + 21 * np.arange(3)]
    for name in *steps, "whole":
        shutil.copytree("state", f"{name}/state")
    killer = [sys.executable, Path(__file__).with_name("killed.py"), *steps]
    assert subprocess.check_output(killer, text=True, timeout=300).split() == ["-9"] * 3
    found, here = [], Path.cwd()
    for name in *steps, "whole":
        monkeypatch.chdir(here / name)
        oc.read_policy("state/policy")
        oc.run("../log.csv", "../recs.csv", state="state", output="lists.csv", n=N, repeats=True)
        found.append(files())
    assert all(each == found[-1] for each in found)


def test_a_second_run_is_refused_while_one_is_under_way(service):
    class Slow:
        user_ids, item_ids = ["u1", "u2"], ["i1", "i2"]

        def scores(self, rows):
            run(service)

    before = files()
    with pytest.raises(oc.InputError, match="Another run is using"):
        oc.run(service.log, Slow(), state="state", at=date(3))
    assert files() == before


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (f"--at {date(1)}", 2, "the last one was for 2024-01-15"),
        ("--at soon", 2, "not a date"),
        ("--holdout 80%", 2, "At most half"),
        ("--recs few.csv", 1, "cut short"),
        ("--recs shallow.csv", 2, "too shallow"),
        ("--served other.csv", 2, "no row from 2024-01-15"),
        ("--served items.csv", 2, "who was shown what"),
        ("--metric value", 2, "--value-col"),
        ("--family xquad", 2, "can be a policy"),
        ("--state state/policy", 2, "give it with --policy"),
        ("-o state/state.json", 2, "would both write"),
    ],
)
def test_bad_input_leaves_the_state_and_the_lists_alone(service, cli, flags, status, message):
    save(service)
    export = service.export()
    export[: len(export) // 10].to_csv("few.csv", index=False)
    export.groupby("user").head(N).to_csv("shallow.csv", index=False)
    Path("other.csv").write_text("user,item,time\nu1,i1,2023-01-01\n")
    Path("items.csv").write_text("item,click\ni1,0\n")
    Path("lists.csv").write_text("yesterday's")
    before = files()
    given = dict(zip(FLAGS[1:-1:2], FLAGS[2::2], strict=True)) | dict([flags.split()])
    printed = cli("run", "log.csv", "--repeats", *chain(*given.items()), status=status).stderr
    assert message in " ".join(printed.split())
    assert files() == before


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("arrays-*", lambda content: content[:-9], "missing or damaged"),
        ("state.json", lambda x: x.replace(b'version": 1', b'version": 99', 1), "newer offchart"),
    ],
)
def test_a_damaged_or_newer_state_is_refused(service, pattern, damage, message):
    [file] = Path("state").glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(oc.InputError, match=message):
        run(service)


def test_a_quiet_period_is_no_error_but_old_evidence_runs_out(service):
    run(service)
    quiet = run(service, at=date(4), served={"user": ["u1"], "item": ["i1"], "time": [date(0)]})
    assert (quiet.status, quiet.periods[-2].returned) == ("serving", 0)
    assert "Is the log up to date?" in quiet.warnings[0]
    stale = run(service, at=date(9))
    assert (stale.status, stale.reason) == ("backed off", "few hits")


def test_it_backs_off_when_tastes_change(service):
    service.turn_to_the_charts()
    run(service)
    service.live_a_week()
    result = run(service)
    assert result.periods[-2].change < -0.2
    assert (result.status, result.reason, result.fix) == ("backed off", "holdout", None)
    assert result.against_holdout.high < -0.02
    assert (result.standing, result.summary().brief.tone) == ("over", "caution")
    assert (lists_of(result).arm == "fix").mean() < 0.13


def test_another_model_is_not_served_on_the_old_evidence_unless_it_was_a_mistake(service):
    wrong = deepcopy(service)
    wrong.scores = wrong.rng.random(wrong.scores.shape)
    result = run(wrong)
    assert (result.status, result.reason, result.users_with_hits) == ("backed off", "new model", 0)
    assert set(lists_of(result).arm) == {"plain"}
    assert run(service).status == "serving"


def test_it_is_not_fooled_where_people_pick_what_they_are_shown(tmp_path):
    service, expected = Service(1), []
    # Users follow the recommender's order, so every fix costs something.
    service.chances = np.minimum(0.25 * service.scores / service.scores.max(axis=1)[:, None], 1)
    for _ in range(5):
        result = run(service, tmp_path, max_loss="10%", families="chance", holdout=0.3)
        expected.append(service.chances[service.slots(lists_of(result))].sum())
        service.live_a_week(lists_of(result), lift=6)
    assert result.status == "serving"
    assert 2 < result.lift.low < 6 < result.lift.high < 30
    assert np.mean(expected[2:]) > 0.9 * expected[0]


def test_the_served_log_says_what_was_shown(service, history):
    lists = lists_of(history[2][-1])
    visitors = lists[lists.user.str[1:].astype(int) < 300]
    old = visitors.assign(item="i0", time=date(0))
    result = run(service, served=pd.concat([visitors.assign(time=date(2), click=0), old]))
    came = service.log[service.log.date >= date(2)].user
    assert result.periods[-2].returned == visitors.user[visitors.user.isin(came)].nunique()
    assert result.warnings == ()


def test_a_tuned_policy_is_served_from_the_first_run_if_it_suits(service):
    log, is_test = service.log, service.log.date >= date(1)
    options = {"n": N, "repeats": True, "families": "chance", "max_loss": 0.05}
    tuning = oc.tune(log[~is_test], service.export(), test=log[is_test], **options)
    result = run(service, "new", policy=tuning.policy, **options)
    assert (result.status, result.reason, result.fix) == (
        "serving",
        "tuned policy",
        tuning.chosen.fix,
    )
    result = run(service, "new", policy=tuning.policy, max_loss=0.01)
    assert result.status == "learning"
    assert "another budget" in result.warnings[0]


def test_rules_hold_in_both_arms_and_launches_are_spread_and_costed(tmp_path):
    service, names = Service(), [f"i{x}" for x in range(ITEMS)]
    rules = {
        "items": {"item": [*names, "new"], "seller": [*(f"s{x % 8}" for x in range(ITEMS)), "s0"]},
        "by": "seller",
        "max_per_list": 2,
        "quota": {"s7": (0.15, None)},
        "exclude": ["i0"],
        "launch": {"item": ["new"], "slots": [700]},
        "second": oc.read_network({"source": ["new"] * 20, "target": names[:20]}),
    }
    slots = []
    for _ in range(2):
        result = run(service, tmp_path, max_loss=0.3, families="bayes", **rules)
        lists = lists_of(result)
        lists["seller"] = lists.item.map(dict(zip(*rules["items"].values(), strict=True)))
        assert lists.groupby(["user", "seller"]).size().max() == 2
        assert (lists.seller == "s7").groupby(lists.arm).mean().min() >= 0.15
        assert "i0" not in set(lists.item)
        slots.append((lists.item == "new").sum())
        service.live_a_week()
    assert (slots, result.launches[0].status) == ([100, 600], "graduated")
    assert "new" not in set(lists.query("arm == 'plain'").item) or result.status != "serving"
    assert -0.05 < result.periods[0].launch_change < 0
    assert result.periods[0].change < result.periods[0].launch_change


def test_a_stored_state_goes_on(tmp_path):
    service = Service(users=60)
    for _ in range(3):
        service.live_a_week()
    result = run(service, shutil.copytree(SAMPLE, tmp_path / "state"))
    stored = json.loads((SAMPLE / "state.json").read_text())["ledger"]
    assert [each.model_dump(mode="json") for each in result.periods[:2]] == stored[:2]
    assert [each.returned > 0 for each in result.periods[:3]] == [True] * 3
