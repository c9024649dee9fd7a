"""What an audit decides: its pairs, its choice and its first look at a remedy."""

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._data.simulate import Shape, simulate
from offchart._evaluate.budget import folds_of
from offchart._evaluate.exposure import evenness
from offchart._evaluate.intervals.evenness import evenness_interval, evenness_left_out
from offchart._report.kinds import figures_of, summary_of

USERS = range(200)


def lists(choose, users=USERS):
    rows = [(user, item, at + 1) for user in users for at, item in enumerate(choose(user))]
    return pd.DataFrame(rows, columns=["user", "item", "rank"])


# Everyone's test item is their own one, and another user has it in the log.
TRAIN = lists(lambda user: ["seen", f"own{(user + 1) % 200}"])[["user", "item"]]
TEST = lists(lambda user: [f"own{user}"])[["user", "item"]]
NARROW = lists(lambda user: [f"own{user}" if user % 2 else "own1", "own3"])
WIDE = lists(
    lambda user: [f"own{user if user % 2 else (user + 4) % 200}", f"own{(user + 9) % 200}"]
)
WRONG = lists(lambda user: ["own1", "own3"])


def audit(models, **options):
    return oc.audit(TRAIN, models, test=TEST, n=2, **options)


def test_every_pair_is_the_second_less_the_first():
    result = audit({"narrow": NARROW, "wide": WIDE, "wrong": WRONG})
    named = {each.name: each for each in result.recommenders}
    assert [(each.first, each.second) for each in result.pairs] == [
        ("narrow", "wide"),
        ("narrow", "wrong"),
        ("wide", "wrong"),
    ]
    for pair in result.pairs:
        for key in "precision", "evenness":
            found = getattr(pair, key)
            gap = getattr(named[pair.second], key) - getattr(named[pair.first], key)
            assert found.difference == pytest.approx(gap)
            assert found.low <= found.difference <= found.high


def test_the_best_choice_is_the_most_even_of_the_most_precise():
    result = audit({"narrow": NARROW, "wide": WIDE, "wrong": WRONG})
    dominated = {each.name: each.dominated_by for each in result.choice.points}
    assert dominated == {"narrow": ("wide",), "wide": (), "wrong": ("narrow", "wide")}
    assert '"wide": it ties with "narrow" on accuracy' in summary_of(result).brief.remedy
    assert summary_of(result).brief.verdict == 'Of these 3 recommenders, use "wide".'
    assert "accuracy-against-bias" in [each.name for each in figures_of(result)]


def test_evenness_does_not_win_at_a_cost_in_precision():
    aimless = lists(lambda user: [f"own{(user + step) % 200}" for step in (5, 6)])
    choice = audit({"aimless": aimless, "narrow": NARROW}).choice
    assert (choice.best, [each.dominated_by for each in choice.points]) == ("narrow", [(), ()])


def test_too_few_hits_or_no_test_data_give_no_choice():
    models = {"narrow": NARROW, "wide": WIDE}
    assert oc.audit(TRAIN, models, test=TEST[:20], n=2).choice is None
    untested = oc.audit(TRAIN, models, n=2)
    assert untested.choice is untested.pairs[0].precision is None
    assert untested.pairs[0].evenness.low > 0


def test_lists_for_different_users_are_not_compared():
    arms = {"a": WIDE[WIDE.user < 150], "b": WIDE[WIDE.user >= 150]}
    for result in audit(arms), audit(arms, covered_users=True):
        assert (result.comparisons, result.pairs, result.choice) == ((), (), None)
        assert [each.precision for each in result.recommenders] == [0.25, 0.25]
        assert "offchart monitor" in " ".join(result.notes)


def test_a_sample_is_compared_only_on_the_users_that_it_covers():
    models = {"all": WIDE, "sample": WIDE[WIDE.user < 50]}
    assert not audit(models).pairs
    (pair,) = audit(models, covered_users=True).pairs
    assert (pair.users, pair.precision.high, pair.evenness.high) == (50, 0, 0)


def test_the_interval_of_evenness_equals_its_literal_twin():
    random = np.random.default_rng(0)
    one, other = (random.integers(0, top, (9, 3), np.int32) for top in (5, 12))

    def gap(users):
        first, second = (np.bincount(each[users].ravel(), minlength=12) for each in (one, other))
        return evenness(second) - evenness(first)

    left_out = np.array([gap(np.arange(9) != user) for user in range(9)])
    error = np.sqrt(8 / 9 * np.sum((left_out - left_out.mean()) ** 2))
    found = evenness_interval(*(evenness_left_out(each, 12, seed=0) for each in (one, other)))
    assert found.difference == pytest.approx(gap(np.arange(9)))
    assert found.high - found.difference == pytest.approx(2.306004 * error)


@pytest.mark.slow
def test_the_interval_of_evenness_covers_the_truth_in_simulation():
    random, ranks = np.random.default_rng(0), np.arange(1, 601)
    steep, flat = (np.cumsum(ranks**-power / np.sum(ranks**-power))[:-1] for power in (1.3, 0.8))

    def trial():
        # Users differ in how mainstream they are, and both recommenders follow that.
        draws = random.random((200, 10)) ** random.uniform(0.4, 2, (200, 1))
        both = (evenness_left_out(each.searchsorted(draws), 600, seed=0) for each in (steep, flat))
        return evenness_interval(*both)

    found = [trial() for _ in range(300)]
    truth = np.mean([each.difference for each in found])
    assert 0.93 <= np.mean([each.low <= truth <= each.high for each in found]) < 0.999


@pytest.mark.slow
def test_the_first_look_quotes_users_who_had_no_part_in_the_choice():
    train, test = oc.split(simulate(Shape(2000, 500, 60_000)))
    model = oc.user_knn(train)
    look = oc.audit(train, model, test=test).first_look
    others = test.user_ids.labels[folds_of(test.user_ids.tie_rank, 2, 0) == 1]
    rows = test.to_pandas()
    theirs = rows.user.isin(others)

    before, after = oc.sweep(train, model, [None, look.remedy.fix], test=rows[theirs]).frontier
    assert look.remedy.change.difference == pytest.approx(after.precision / before.precision - 1)
    assert look.remedy.after.covered_items == after.covered_items > before.covered_items

    spoiled = rows.assign(item=rows.item.where(~theirs, rows.item.to_numpy()[::-1]))
    assert oc.audit(train, model, test=spoiled).first_look.remedy.fix == look.remedy.fix


def test_elliots_runs_name_item_knn(data):
    folder = data / "elliot-runs"
    runs = [folder / f"{name}.tsv" for name in ("rp3beta", "itemknn")]
    result = oc.audit(folder / "train.tsv", runs, test=folder / "test.tsv", experiments=False)
    (pair,) = result.pairs
    assert pair.precision.low < 0 < pair.precision.high
    assert (pair.evenness.low > 0, result.choice.best) == (True, "itemknn")
