"""The simulated feedback loop."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import offchart as oc
from offchart._data.interactions import popularity
from offchart._data.simulate import Shape, simulate
from offchart._evaluate.judge import Judge
from offchart._kernels.feedback import pick_items
from offchart._simulate.loop import Loop, mean_similarity
from offchart._simulate.users import SimulatedUsers
from tests.report.pages import packed_tables

SAMPLE = Path(__file__).parents[1] / "samples/simulate-v1.json"


@pytest.fixture(scope="module")
def log():
    return simulate(Shape(300, 1500, 6000, fewest=5, clusters=8, top_share=0.02))


@pytest.fixture
def users(log):
    return SimulatedUsers(log, 0.5, np.random.default_rng(0))


def histories(log):
    return [set(row) for row in np.split(log.matrix.indices, log.matrix.indptr[1:-1])]


def test_similarity_is_the_mean_cosine_of_all_pairs(log):
    pairs = combinations(histories(log), 2)
    cosines = [len(a & b) / np.sqrt(len(a) * len(b)) for a, b in pairs]
    assert mean_similarity(log) == pytest.approx(np.mean(cosines))


def test_users_who_are_left_alone_find_items_as_often_as_the_log_has_them(log, users):
    finds = np.concatenate([users.next_round(1).finds.ravel() for _ in range(60)])
    found = np.bincount(finds, minlength=len(log.item_ids)) / len(finds)
    assert np.abs(found - popularity(log) / log.matrix.nnz).sum() / 2 < 0.04


def test_tastes_are_personal(log, users):
    chances = users.tastes.mixes @ users.tastes.topics.T
    rows, items = log.matrix.nonzero()
    assert np.median(chances[rows, items] / chances.mean(axis=0)[items]) > 2


def test_picks_match_a_literal_twin(log, users):
    tastes, draws = users.tastes, users.next_round(10)
    lists = np.random.default_rng(1).integers(-1, len(log.item_ids), (300, 10), dtype=np.int32)
    appeal = tastes.mixes @ tastes.topics.T / tastes.fame
    liking = appeal / (appeal + tastes.usual[:, None])
    owned, expected = histories(log), []
    for user, follows, accepts, finds in zip(*draws, strict=True):
        taken = [
            item
            for rank, (item, roll) in enumerate(zip(lists[user], accepts, strict=True), 1)
            if follows < 0.7 and item >= 0 and roll < liking[user, item] / np.log2(rank + 1)
        ]
        item = next((each for each in [*taken, *finds] if each not in owned[user]), -1)
        expected.append((item, item in taken, liking[user, item]) if item >= 0 else (-1, 0, 0))
        owned[user].add(item)
    history = log.matrix.indptr.astype(np.int64), log.matrix.indices
    found = np.column_stack(pick_items(*history, lists, 0.7, tastes, draws))
    assert found == pytest.approx(np.array(expected))
    assert 0 < found[:, 1].mean() < 0.7


def test_a_round_adds_each_pick_once_and_measures_the_grown_log(log, users):
    loop, draws = Loop(Judge(log, None), oc.popular, None, 1.0), users.next_round(10)
    measures = loop.play(users.tastes, draws)
    added = [new - old for old, new in zip(histories(log), histories(loop.log), strict=True)]
    # A user who has much of the catalogue may come across nothing new.
    missed = np.bincount(draws.users, minlength=300) - list(map(len, added))
    assert missed.min() == 0
    assert missed.sum() < 0.02 * len(draws.users)
    assert loop.log.matrix.sum() == loop.log.matrix.nnz
    picked = len(set().union(*added))
    assert (measures.picked_items, measures.dead_items) == (picked, len(log.item_ids) - picked)
    counts = popularity(loop.log)
    gini = np.abs(counts[:, None] - counts).sum() / (2 * (len(counts) - 1) * counts.sum())
    assert measures.evenness == pytest.approx(1 - gini)
    assert (
        measures.list_evenness
        == oc.sweep(log, oc.popular(log), fixes=[oc.Bayes(0)]).frontier[0].evenness
    )


def test_arms_share_their_random_numbers(log):
    result = oc.simulate(log, "popular", follow=0, rounds=3, runs=2)
    alone, plain = ([(r.evenness, r.satisfaction) for r in arm.rounds] for arm in result.arms)
    assert (plain, result.arms[1].drift) == (alone, "level")
    items = result.to_pandas("items")
    assert items["picks popular"].equals(items["picks no recommender"])
    assert items["picks popular"].sum() == pytest.approx(0.15 * log.matrix.nnz, rel=0.1)
    last = result.arms[0].rounds[-1]
    assert last.low.evenness < last.evenness < last.high.evenness


@pytest.mark.slow
def test_equal_seeds_give_equal_bytes_on_any_number_of_threads(log):
    def run(threads, seed):
        with oc.workers(threads=threads):
            settings = {"fixes": "bayes:alpha=0.5", "rounds": 2, "runs": 1, "seed": seed}
            return oc.simulate(log, "item-knn", **settings)

    assert run(1, 0).to_json() == run(3, 0).to_json()
    assert run(1, 0).arms != run(1, 1).arms


def test_your_own_model_is_retrained_each_round_and_may_order_its_ids_as_it_likes(log):
    sizes = []

    class Backwards:
        def __init__(self, grown):
            sizes.append(grown.matrix.nnz)
            self.user_ids = ["stranger", *reversed(grown.user_ids)]
            self.item_ids = list(reversed(grown.item_ids))
            self._model = oc.item_knn(grown)

        def scores(self, rows):
            return self._model.scores(np.minimum(300 - rows, 299))[:, ::-1]

    settings = {"rounds": 3, "runs": 1, "follow": 0.8}
    own, built_in = (oc.simulate(log, each, **settings) for each in (Backwards, "item-knn"))
    assert log.matrix.nnz == sizes[0] < sizes[1] < sizes[2]
    assert own.arms[1].name == "Backwards"
    assert own.arms[1].rounds == built_in.arms[1].rounds


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rounds": 0}, "rounds must be"),
        ({"rounds": 10**6}, "the limit is 1,000"),
        ({"follow": [0.5, 2]}, "follow must be"),
        ({"follow": []}, "one share or more"),
        ({"fixes": ["nope"]}, "names nothing known"),
        ({"model": "nope"}, "names nothing known"),
        ({"model": Path("top200.csv")}, "cannot be a fitted model or an export"),
        ({"log": {"user": ["u", "u"], "item": ["a", "b"]}}, "needs two users"),
    ],
)
def test_bad_settings_are_refused(log, settings, message):
    with pytest.raises(oc.InputError, match=message):
        oc.simulate(**{"log": log, "model": "popular"} | settings)


def test_users_who_have_everything_pick_nothing():
    full = {"user": ["u", "u", "v", "v"], "item": ["a", "b", "a", "b"]}
    result = oc.simulate(full, "popular", rounds=2, runs=1)
    assert (result.arms[1].satisfaction, result.arms[1].rounds[-1].dead_items) == (None, 2)
    assert any("undefined" in note for note in result.warnings)


@pytest.mark.slow
def test_the_command_reports_every_arm_at_every_rate(cli, log):
    log.write("log.csv")
    flags = "--model popular --fix bayes:alpha=1 --rounds 4 --runs 2 --follow 90% --follow 10%"
    printed = json.loads(
        cli("simulate", "log.csv", *flags.split(), "--json", "-o", "s.html").stdout
    )
    assert [arm["name"] for arm in printed["arms"]] == [
        "no recommender",
        "popular",
        "bayes:alpha=1",
    ]
    (rare,) = printed["other_rates"]
    ends = [arms[1]["rounds"][3]["evenness"] for arms in (printed["arms"], rare["arms"])]
    assert (printed["follow"], rare["follow"], ends[0] < ends[1]) == (0.9, 0.1, True)
    assert "Simulated feedback loop" in Path("s.html").read_text()


def changed(result, arm, drift, **last_round):
    """Return a result in which one arm ends otherwise, at the first follow rate."""
    arms = list(result.arms)
    rounds = (*arms[arm].rounds[:-1], arms[arm].rounds[-1].model_copy(update=last_round))
    arms[arm] = arms[arm].model_copy(update={"drift": drift, "rounds": rounds})
    return result.model_copy(update={"arms": tuple(arms)})


def test_the_first_screen_shows_the_figures_that_its_words_are_about():
    result = changed(oc.read_results(SAMPLE), 0, None, evenness=0.4, satisfaction=0.5, dead_items=9)
    result = changed(result, 1, "concentrates", evenness=0.3, satisfaction=0.501, dead_items=5)
    result = changed(result, 2, "spreads", evenness=0.6)
    alone, plain, fixed = (arm.name for arm in result.arms)
    summary = result.model_copy(update={"best_fix": fixed}).summary()
    assert summary.brief.verdict == f'In this simulation, "{plain}" concentrates picks on the hits.'
    assert [(each.subject, each.value) for each in summary.highlights] == [
        (alone, "0.400"),
        (plain, "0.300"),
        (fixed, "0.600"),
    ]
    assert "25% less evenly" in summary.brief.problem
    assert summary.brief.extent.startswith("Even so, 5 of")
    assert "0.2% more satisfied in the last round" in summary.brief.extent
    assert f'Under "{fixed}", picks end 100% more evenly' in summary.brief.remedy


def test_a_follow_rate_with_another_outcome_is_on_the_first_screen():
    result = oc.read_results(SAMPLE)
    elsewhere = result.other_rates[0].arms[1].drift
    assert not changed(result, 1, elsewhere).summary().brief.assessments
    drift = "level" if elsewhere == "spreads" else "spreads"
    (other,) = changed(result, 1, drift).summary().brief.assessments
    assert other.subject == f"At a follow rate of {result.other_rates[0].follow:.0%}"


def test_the_order_of_the_fixes_changes_no_advice(log):
    fixes = ["bayes:alpha=0.5", "bayes:alpha=1"]
    first, second = (
        oc.simulate(log, "item-knn", fixes=order, rounds=2, runs=1, follow="90%").summary()
        for order in (fixes, fixes[::-1])
    )
    assert (first.brief, first.highlights) == (second.brief, second.highlights)
    assert "the most even of the fixes tried" in first.brief.remedy


def test_items_are_named_and_the_reading_is_that_of_the_log(cli):
    Path("log.csv").write_text("user,item,plays\nu,a,5\nu,b,5\nv,a,5\nv,c,1\n")
    Path("items.csv").write_text("item,name\na,Abba\nb,Blur\nc,Cure\n")
    flags = "--model popular --rounds 1 --runs 1 --items items.csv --min-value 2"
    cli("simulate", "log.csv", *flags.split())
    (items,) = packed_tables(Path("report.html").read_text())
    assert items["names"] == ["Abba", "Blur", "Cure"]
    assert items["fields"][0]["values"] == [2, 1, 0]


def test_the_tables_hold_every_follow_rate():
    result = oc.read_results(SAMPLE)
    assert len(result.to_pandas()) == len(result.to_pandas("rounds")) == 2 * 3 * 3
    assert result.to_pandas("arms").columns.tolist()[:2] == ["follow", "name"]


def test_on_lastfm_concentration_stays_level_alone_and_rises_under_popular(data):
    result = oc.simulate(data / "lastfm-2k/user_artists.dat", "popular", runs=1, follow=0.5)
    alone, popular = ([each.evenness for each in arm.rounds] for arm in result.arms)
    assert alone == pytest.approx([result.start_evenness] * 20, rel=0.05)
    assert popular[-1] < 0.92 * result.start_evenness
    assert (np.array(popular) < alone).all()
