"""What an audit decides: its pairs, its choice, its leaks and its first look at a remedy."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import offchart as oc
from offchart._evaluate.exposure import evenness
from offchart._evaluate.intervals.evenness import evenness_interval, evenness_left_out

USERS, GENRES, ITEMS_A_GENRE = 600, 6, 100
SAMPLES = Path(__file__).parents[1] / "samples"

# A simulated log: each user keeps to one genre, in which a few items are far more popular.
_random = np.random.default_rng(0)
GENRE = np.arange(GENRES * ITEMS_A_GENRE) // ITEMS_A_GENRE
LIKES = (np.arange(USERS)[:, None] % GENRES == GENRE).astype(float)
TASTE = np.log(LIKES + 0.01) - 1.2 * np.log(np.arange(len(GENRE)) % ITEMS_A_GENRE + 2)
PICKS = np.argsort(-(TASTE + _random.gumbel(size=TASTE.shape)), axis=1)[:, :15]
PICKS = _random.permuted(PICKS, axis=1)


def rows(picks):
    users = np.repeat(np.arange(len(picks)), picks.shape[1])
    return pd.DataFrame({"user": users, "item": picks.ravel()})


TRAIN, TEST = oc.read_interactions(rows(PICKS[:, :10])), rows(PICKS[:, 10:])


def export(scores, depth=5):
    """Return each user's best items that are new to them."""
    scores = np.array(scores, float)
    np.put_along_axis(scores, PICKS[:, :10], -np.inf, axis=1)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
    return rows(best).assign(rank=np.tile(np.arange(depth) + 1, len(best)))


def noisy(seed, size=0.5):
    return export(TASTE + size * np.random.default_rng(seed).normal(size=TASTE.shape))


GOOD, POOR = noisy(1, 0.2), noisy(2, 1.0)
# As precise as GOOD, or nearly, with its last slot spent on any item at all.
NARROW, WIDE = GOOD.copy(), GOOD.copy()
NARROW.loc[NARROW["rank"] == 5, "item"] = 60
WIDE.loc[WIDE["rank"] == 5, "item"] = (
    30 + np.arange(USERS) * 7 % 70 + 100 * ((np.arange(USERS) + 1) % 6)
)
WRONG = export(np.tile(TASTE[0], (USERS, 1)))


def audit(models, **options):
    return oc.audit(TRAIN, models, **{"test": TEST, "n": 5, "experiments": False} | options)


def test_every_pair_is_the_second_less_the_first_at_a_level_that_holds_for_all():
    result = audit({"narrow": NARROW, "poor": POOR, "wrong": WRONG})
    named, hits = {each.name: each for each in result.recommenders}, result.to_pandas("users")
    assert [(each.first, each.second) for each in result.pairs] == [
        ("narrow", "poor"),
        ("narrow", "wrong"),
        ("poor", "wrong"),
    ]
    for pair in result.pairs:
        for key in "precision", "evenness", "recall", "ndcg", "epc":
            gap = getattr(named[pair.second], key) - getattr(named[pair.first], key)
            assert getattr(pair, key).difference == pytest.approx(gap)
        test = ttest_rel(hits[f"hits_{pair.second}"] / 5, hits[f"hits_{pair.first}"] / 5)
        ends = test.confidence_interval(1 - 0.05 / 3)
        assert (pair.precision.low, pair.precision.high) == pytest.approx(tuple(ends))


def test_the_winner_is_the_most_even_of_the_most_precise_and_the_first_screen_is_its_own():
    result = audit({"wrong": WRONG, "narrow": NARROW, "wide": WIDE})
    dominated = {each.name: each.dominated_by for each in result.choice.points}
    assert dominated == {"narrow": ("wide",), "wide": (), "wrong": ("narrow", "wide")}
    summary, lead = result.summary(), result.choice.lead
    assert summary.brief.verdict == 'Of these 3 recommenders, use "wide".'
    assert (lead.first, lead.second, result.focus) == ("narrow", "wide", "wide")
    assert f"({lead.evenness.low:+.4f} to {lead.evenness.high:+.4f})" in summary.brief.remedy
    assert {each.subject for each in summary.highlights} == {"wide"}
    assert summary.highlights[-1].value == f"{result.recommenders[2].precision:.1%}"
    assert "wrong" not in str(summary.brief)
    assert not result.choice.not_beaten


def test_evenness_does_not_win_at_a_cost_in_precision():
    choice = audit({"poor": POOR, "good": GOOD}).choice
    assert (choice.best, [each.dominated_by for each in choice.points]) == ("good", [(), ()])


@pytest.mark.parametrize("tested", [True, False])
def test_the_order_of_the_inputs_changes_no_verdict_and_no_figure(tested):
    pool = {"a": noisy(3), "b": noisy(4), "copy": noisy(4), "wide": WIDE, "poor": POOR}
    pool = {name: oc.read_scores(lists) for name, lists in pool.items()}
    pool |= {"knn": "item-knn", "part": oc.read_scores(GOOD[GOOD.user % 10 < 7])}
    graphs = [(f"top{k}", oc.neighbors(TRAIN, k=k)) for k in (2, 9)]
    random = np.random.default_rng(0)

    def verdict(names, networks):
        models = {str(name): pool[name] for name in names}
        result = audit(models, networks=networks, test=TEST if tested else None)
        summary, choice = result.summary(), result.choice
        return (
            (result.focus, result.bias, result.warnings, summary.findings, summary.highlights),
            vars(summary.brief) | {"assessments": set(summary.brief.assessments)},
            choice and dict(choice) | {"points": set(choice.points)},
            {pair.with_second(max(pair.first, pair.second)) for pair in result.pairs},
        )

    for names in ["a", "b", "copy"], *(random.choice(list(pool), 4, replace=False) for _ in "abc"):
        assert verdict(names, graphs) == verdict(names[::-1], graphs[::-1])
        assert verdict(names, []) == verdict(random.permutation(names), [])


def test_equally_good_recommenders_have_no_winner_and_are_seldom_dominated():
    pool = [oc.read_scores(noisy(seed)) for seed in range(10, 70)]
    results = [audit(pool[start : start + 6]) for start in range(0, len(pool), 6)]
    assert sum(any(p.dominated_by for p in each.choice.points) for each in results) <= 1
    for each in results:
        brief = each.summary().brief
        assert brief.verdict == "Of these 6 recommenders, none is a clear winner."
        assert "costs no accuracy" not in brief.cost


def test_too_few_hits_or_no_test_data_give_no_choice():
    models = {"narrow": NARROW, "wide": WIDE}
    few = audit(models, test=TEST[:100])
    assert (few.choice, "too small" in few.summary().brief.remedy) == (None, True)
    untested = audit(models, test=None)
    assert untested.choice is untested.pairs[0].precision is None
    assert untested.pairs[0].evenness.low > 0


def test_lists_for_different_users_are_not_compared():
    arms = {"a": WIDE[WIDE.user < 450], "b": WIDE[WIDE.user >= 450]}
    for result in audit(arms), audit(arms, covered_users=True):
        assert (result.pairs, result.choice) == ((), None)
        assert [each.users for each in result.recommenders] == [450, 150]
        assert "offchart monitor" in " ".join(result.warnings)


def test_a_sample_is_compared_only_on_the_users_that_it_covers():
    models = {"all": WIDE, "sample": WIDE[WIDE.user < 50]}
    assert not audit(models).pairs
    (pair,) = audit(models, covered_users=True).pairs
    assert (pair.users, pair.precision.high, pair.evenness.high) == (50, 0, 0)


def test_there_is_no_winner_where_covered_users_would_change_it():
    most = GOOD[GOOD.user % 10 < 7]
    models = {"full": noisy(5, 0.7), "better": most}
    result = audit(models)
    assert result.recommenders[0].precision > result.recommenders[1].precision
    assert (result.choice, "covered_users=" in result.why_no_choice) == (None, True)
    assert result.summary().brief.verdict.startswith("No winner")
    assert audit(models, covered_users=True).choice.best == "better"
    assert audit({"full": WRONG, "better": most}).choice.best == "better"


def with_test_items(share):
    scores = TASTE.copy()
    known = np.random.default_rng(0).random((USERS, 5)) < share
    np.put_along_axis(scores, PICKS[:, 10:], np.where(known, 9, -5), axis=1)
    return scores


@pytest.mark.parametrize(
    ("scores", "sign"),
    [(with_test_items(1), "It"), (with_test_items(0.9), "It"), (with_test_items(0), "left them")],
)
def test_an_export_that_has_seen_the_test_data_wins_nothing(scores, sign):
    leaky = export(scores, depth=8)
    result = audit({"leaky": leaky, "good": GOOD, "poor": POOR}, require="leaky:recall>=0")
    assert sign in result.recommenders[0].leak
    assert [each.name for each in result.choice.points] == ["good", "poor"]
    assert (result.focus, result.requirements[0].met) == ("good", False)
    assert [each.subject for each in result.summary().brief.assessments] == ["leaky"]
    assert oc.sweep(TRAIN, leaky, "novelty:weight=0.5", test=TEST, n=5).leak


@pytest.fixture(scope="module")
def with_new_items():
    """Return a split in which the rarer items of each genre came out after the cut."""
    log = rows(PICKS)
    later = (log.item % ITEMS_A_GENRE >= 60) | (log.index % 15 >= 12)
    return log, log[~later], log[later]


def test_a_model_that_was_fitted_on_the_whole_log_is_a_leak(with_new_items):
    log, train, test = with_new_items
    model = oc.item_knn(log)
    lists = oc.recommend(train, model, n=50).to_pandas()
    for each in oc.audit(train, [model, lists], test=test, experiments=False).recommenders:
        assert "that the training log lacks" in each.leak


def test_honest_recommenders_are_no_leak(with_new_items):
    log, train, test = with_new_items
    noise = np.random.default_rng(1).random(TASTE.shape)
    is_new = np.arange(len(GENRE)) % ITEMS_A_GENRE >= 60
    in_log = np.isin(np.arange(len(GENRE)), log.item)
    honest = {
        "content": (LIKES + noise) * in_log,
        "new content first": (LIKES + noise) * in_log * (1 + is_new),
        "true tastes": TASTE,
        "trends": np.tile(np.bincount(test.item, minlength=len(GENRE)), (USERS, 1)),
        "random": noise,
    }
    exports = {
        name: rows(best := np.argsort(-scores, axis=1)[:, :50]).assign(
            score=np.take_along_axis(scores, best, axis=1).ravel()
        )
        for name, scores in honest.items()
    }
    result = oc.audit(train, exports, test=test, experiments=False)
    assert [each.leak for each in result.recommenders] == [None] * len(honest)
    again = pd.concat([test, train[train.index % 2 == 0]])
    own = oc.audit(train, train.assign(score=1.0), test=again, repeats=True, experiments=False)
    assert own.recommenders[0].leak is None


@pytest.mark.parametrize("name", ["audit-v1.json", "audit-verdicts.json"])
def test_stored_comparisons_become_pairs(name):
    (before,) = json.loads((SAMPLES / name).read_text())["comparisons"]
    result = oc.read_results(SAMPLES / name)
    (pair,) = result.pairs
    assert (pair.first, pair.second) == (before["baseline"], before["name"])
    assert pair.ndcg.model_dump() == before["ndcg"]
    assert result.bias is not None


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


def test_elliots_runs_name_item_knn_in_any_order(data):
    folder = data / "elliot-runs"
    train, test = oc.read_split(folder / "train.tsv", folder / "test.tsv")
    names = "mostpop", "rp3beta", "itemknn"
    runs = [oc.read_scores(folder / f"{name}.tsv") for name in names]
    results = [oc.audit(train, each, test=test, experiments=False) for each in permutations(runs)]
    (brief,) = {str(each.summary().brief) for each in results}
    assert 'use "itemknn"' in brief
    lead = results[0].choice.lead
    assert lead.precision.low < 0 < lead.precision.high
    assert (lead.first, lead.evenness.low > 0) == ("rp3beta", True)


def test_a_given_network_has_its_own_figures_verdict_and_rules():
    graphs = {"near": oc.neighbors(TRAIN, k=5)}
    alone = oc.network(graphs, popularity=TRAIN, test=TEST).networks[0]
    rules = ["near:precision>=0.9", "dead_ends<1000", "precision>0"]
    result = audit({"good": GOOD}, networks=graphs, require=rules)
    (found,) = result.networks
    assert (found.precision, found.evenness) == (alone.precision, alone.evenness)
    assert {(each.name, each.value, each.met) for each in result.requirements} == {
        ("good", result.recommenders[0].precision, True),
        ("near", found.precision, False),
        ("near", found.dead_ends, True),
    }
    assert [each.subject for each in result.summary().brief.assessments] == ["near"]
    assert audit("popular", networks=graphs, test=None).networks[0].precision is None


def test_new_visits_judge_a_network_and_unnamed_rules_are_then_about_it():
    visits = TEST.assign(user=TEST.user + USERS, timestamp=1_700_000_000 + TEST.index)
    graphs = {"near": oc.neighbors(TRAIN, k=5)}
    result = audit(None, networks=graphs, test=visits, require="precision>0")
    assert [(each.name, each.met) for each in result.requirements] == [("near", True)]
    assert (result.networks[0].hit_is, result.split) == ("next item", "random")


@pytest.mark.slow
def test_the_first_look_is_what_tune_chooses_for_the_winner():
    result = oc.audit(TRAIN, {"wrong": WRONG, "knn": "user-knn"}, test=TEST, n=5)
    tuning, remedy = oc.tune(TRAIN, "user-knn", test=TEST, n=5), result.first_look.remedy
    assert (result.focus, remedy.fix) == ("knn", tuning.chosen.fix)
    assert remedy.after.covered_items == tuning.chosen.covered_items
    assert remedy.before.covered_items == result.recommenders[1].covered_items
    assert f"in place of {remedy.before.covered_items}" in result.summary().brief.remedy
