import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import eye_array

import offchart as oc
from offchart._audit.k_range import choose_range
from tests.logs import log_from, log_of, skewed_log

TRAIN = log_from(u1="x", u2="x", u3="a b c d")


@pytest.fixture(scope="module")
def log():
    return skewed_log(60, 45, 0.2)


def export(**lists):
    rows = [(u, i, at + 1) for u, items in lists.items() for at, i in enumerate(items.split())]
    return pd.DataFrame(rows, columns=["user", "item", "rank"])


def pairs(**histories):
    return export(**histories)[["user", "item"]]


def judged(lists, test, *, train=TRAIN, **options):
    result = oc.audit(train, {"live": lists}, test=test, **options)
    return result.recommenders[0], " ".join(result.notes)


def test_a_user_with_no_list_counts_zero():
    found, notes = judged(export(u1="a"), pairs(u1="a", u2="a"), n=1)
    assert (found.precision, found.user_coverage) == (0.5, 0.5)
    assert "No list for 1 of 2 users" in notes
    assert "covered_users=" in notes


def test_an_export_can_be_judged_on_its_sample():
    found, notes = judged(export(u1="a"), pairs(u1="a", u2="a"), n=1, covered_users=True)
    assert (found.precision, found.user_coverage, found.users) == (1, 1, 1)
    assert "1 of 2 users that it covers" in notes


def test_precision_divides_by_n():
    found, _ = judged(export(u1="a"), pairs(u1="a"))
    assert (found.precision, found.recall, found.ndcg) == (0.1, 1, 1)


def test_only_the_first_n_count():
    long, short = (
        judged(export(u1=items), pairs(u1="a c"), n=2)[0] for items in ("a b c d", "a b")
    )
    keys = "precision", "recall", "ndcg", "epc", "evenness", "catalog_coverage", "mean_popularity"
    assert long.model_dump(include={*keys}) == short.model_dump(include={*keys})


def test_a_user_who_is_only_in_test_is_cold():
    found, notes = judged("popular", pairs(u3="x", new="x"), n=1)
    assert (found.precision, found.user_coverage) == (0.5, 0.5)
    assert "1 cold user" in notes


def test_a_repeated_test_item_is_one_hit():
    found, _ = judged(export(u1="a b c"), pairs(u1="a a"), n=3)
    assert (found.precision, found.recall) == (1 / 3, 1)


def test_a_repeated_listed_item_is_one_hit():
    found, notes = judged(export(u1="a a"), pairs(u1="a b"), n=2)
    assert found.recall == 0.5
    assert "skipped 1 row with an item that stands higher" in notes


def test_pairs_in_both_train_and_test_are_counted():
    found, notes = judged("popular", pairs(u1="x a", u2="x"), n=1)
    assert "shares 2 pairs" in notes
    assert judged("popular", pairs(u1="x a", u2="x"), n=1, repeats=True)[0].precision == 1
    assert found.precision < 1


@pytest.mark.parametrize(
    ("by", "counts"), [("users", {"a": 1, "b": 2}), ("value", {"a": 3, "b": 2})]
)
def test_popularity_by_users_or_by_value(by, counts):
    plays = pairs(u1="a a a", u2="b", u3="b")
    for result in (
        oc.tail(plays, popularity_by=by),
        oc.audit(plays, export(u1="b"), popularity_by=by),
    ):
        assert {each.item: each.count for each in result.most_popular} == counts


def test_items_outside_the_catalogue_can_hit_but_never_cover():
    found, notes = judged(export(u1="p q r s t u a"), pairs(u1="p a"), n=7)
    assert (found.precision, found.catalog_coverage, found.evenness) == (2 / 7, 1 / 5, 0)
    assert "outside the catalogue" in notes


def test_ids_match_as_text_and_across_spellings():
    train = log_from(**{"1": "5", "2": "007 7 289"})
    as_numbers = pd.DataFrame({"user": [1], "item": [289]})
    assert judged(export(**{"1": "289.0"}), as_numbers, train=train, n=1)[0].precision == 1
    assert judged(export(**{"1": "007"}), pairs(**{"1": "7"}), train=train, n=1)[0].precision == 0


@pytest.mark.parametrize(
    ("lists", "test", "message"),
    [
        (export(v="a"), pairs(u1="a"), 'share no user.*"v".*"u1"'),
        (export(u1="z"), pairs(u1="a"), 'share no item.*"z".*"a"'),
        (export(u1="a"), pairs(v="a"), "share no user"),
        (export(u1="a"), pairs(u1="z"), "share no item"),
        (export(u1="a"), pairs(u2="a"), "share no user"),
    ],
)
def test_inputs_that_do_not_meet_are_refused(lists, test, message):
    with pytest.raises(oc.InputError, match=message):
        judged(lists, test)


def test_negative_scores_keep_the_novelty_curve_and_explain_the_other():
    lists = export(u1="a b c").assign(score=[-1.0, -2.0, -3.0])
    found, notes = judged(lists, pairs(u1="a"), n=1)
    assert {each.fix.partition(":")[0] for each in found.trade_offs} == {"novelty"}
    assert found.mass_correlation is None
    assert "transform=" in notes


def test_a_shallow_export_gets_no_curves():
    found, notes = judged(export(u1="a b"), pairs(u1="a"), n=2)
    assert not found.trade_offs
    assert "too shallow" in notes


def test_written_lists_give_equal_figures(log, tmp_path):
    test = skewed_log(60, 45, 0.2, seed=1)
    model = oc.item_knn(log)
    oc.recommend(log, model).write(tmp_path / "lists.csv")
    result = oc.audit(log, {"a": model, "b": tmp_path / "lists.csv"}, test=test, experiments=False)
    first, second = (each.model_dump(exclude={"name"}) for each in result.recommenders)
    assert first == second
    (pair,) = result.pairs
    assert (pair.ndcg.low, pair.ndcg.high) == (0, 0)


def test_without_test_specs_get_a_split_and_fitted_models_only_exposure(log):
    result = oc.audit(log, {"fitted": oc.popular(log), "spec": "popular"})
    fitted, spec = result.recommenders
    assert (fitted.precision, fitted.users) == (None, len(log.user_ids))
    assert spec.precision > 0
    assert result.data.interactions == log.matrix.nnz
    assert result.long_tail == oc.tail(log).long_tail
    assert (result.pairs, result.focus, result.split) == ((), "fitted", "random")
    assert all(word in " ".join(result.notes) for word in ("random 80%", "exposure only"))


def test_the_default_audit_runs_the_papers_experiments(log):
    result = oc.audit(log)
    assert [len(each.trade_offs) for each in result.recommenders] == [0, 0, *[22] * 5]
    assert result.recommenders[6].name == "als"
    plain = result.recommenders[4]
    assert plain.trade_offs[0].precision == plain.trade_offs[11].precision == plain.precision
    assert plain.trade_offs[10].evenness > plain.evenness
    sizes = {each.name: each for each in result.k_range}
    assert sizes[plain.name].precision == plain.precision
    assert len(sizes) == len(result.neighborhoods) == 10
    assert [each.name for each in result.networks] == [
        each.name for each in result.recommenders[4:6]
    ]
    inverted = result.recommenders[5]
    pair = next(p for p in result.pairs if (p.first, p.second) == (plain.name, inverted.name))
    assert pair.precision.difference == pytest.approx(inverted.precision - plain.precision)
    with oc.workers(threads=1):
        assert oc.audit(log) == result


def test_the_default_set_has_als_only_with_its_extra(log, monkeypatch):
    def default_audit(seed=0):
        result = oc.audit(log, experiments=False, seed=seed, test=skewed_log(60, 45, 0.2, seed=1))
        return {each.name: each for each in result.recommenders}

    assert default_audit()["als"] != default_audit(seed=1)["als"]
    monkeypatch.setitem(sys.modules, "implicit", None)
    assert len(default_audit()) == 6


@pytest.mark.slow
def test_the_default_set_leaves_out_als_where_it_would_take_too_long():
    users = np.arange(800_000) // 2
    wide = pd.DataFrame({"user": users, "item": users + np.arange(800_000) % 2})
    with pytest.raises(oc.InputError, match=r"must be one of popular,.*inverted=true, not 'als'"):
        oc.audit(wide, require="als:epc>0")


@pytest.mark.slow
def test_the_range_of_k_runs_as_far_as_it_is_asked():
    log = skewed_log(60, 9000, 0.2)
    result = oc.audit(log, "popular", test=log, repeats=True, max_k=5000)
    ks = [each.k for each in result.k_range if each.of == "items" and each.inverted]
    assert ks == [10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
    alone = oc.audit(log, result.k_range[-3].name, test=log, repeats=True, experiments=False)
    assert alone.recommenders[0].evenness == result.k_range[-3].evenness


def test_a_range_of_k_under_ten_is_refused(log):
    with pytest.raises(oc.InputError, match="max_k must be a whole number of at least 10"):
        oc.audit(log, max_k=5)


def test_a_range_of_k_stops_short_on_a_large_log(monkeypatch):
    log = log_of(eye_array(200_000))
    ranges, notes = choose_range(log, None)
    assert (ranges["users"][-1], "stops before 500" in notes[0]) == (200, True)
    monkeypatch.setattr("offchart._base.memory.free_memory", lambda: 5_000_000_000)
    with pytest.raises(oc.InputError, match=r"K = 5,000 .* 20.0 GB .* lower max_k="):
        oc.audit(log, "popular", test=log, repeats=True, max_k=5000)


def test_given_networks_come_first_and_experiments_can_be_skipped(log):
    networks = {"cf": oc.neighbors(log, k=5)}
    full = oc.audit(log, ["item-knn:k=30"], networks=networks)
    assert [each.name for each in full.networks] == ["cf", "item-knn:k=30"]
    assert full.networks[1].mean_degree <= 20
    assert not full.k_range
    bare = oc.audit(log, ["item-knn:k=30"], networks=networks, experiments=False)
    assert (len(bare.networks), bare.recommenders[0].trade_offs) == (1, ())


def test_exposure_rolls_up_and_names_its_winners():
    items = pd.DataFrame({"item": [*"abcx"], "name": [*"ABCX"], "artist": ["P", "P", "Q", "R"]})
    found, notes = judged(export(u1="a b", u2="a c"), None, n=2, items=items, by="artist")
    winner, loser = found.items.over_exposed[0], found.items.under_exposed[0]
    assert (winner.name, winner.popularity_share, winner.slot_share) == ("A", 1 / 6, 0.5)
    assert loser.name == "X"
    assert (found.by.groups, found.by.covered_groups, found.by.evenness) == (3, 2, 0.25)
    assert (found.by.over_exposed[0].name, found.by.over_exposed[0].slot_share) == ("P", 0.75)
    assert '1 item with no "artist"' in notes


def test_an_item_divides_between_its_genres():
    items = pd.DataFrame({"item": [*"ab"], "genre": ["Folk|Pop", "Pop"]})
    found, _ = judged(export(u1="a b"), None, n=2, items=items, by="genre")
    assert (found.by.groups, found.by.evenness) == (2, 0.5)


@pytest.mark.slow
def test_one_user_or_one_item_gives_a_result_or_a_plain_message(tmp_path):
    result = oc.audit(log_from(u1="a b c"))
    oc.report(result).write(tmp_path / "report.html")
    assert result.recommenders[2].evenness is None
    assert any("undefined" in note for note in result.notes)
    with pytest.raises(oc.InputError, match="cannot be split"):
        oc.audit(log_from(u1="a", u2="a"))


@pytest.mark.slow
@settings(max_examples=12)
@given(st.integers(1, 6), st.integers(1, 6), st.sampled_from([0.3, 3.0]), st.integers(0, 99))
def test_any_tiny_log_gives_a_result_that_renders(users, items, density, seed):
    log = skewed_log(users, items, density, seed)
    result = oc.audit(log, test=log, n=2, repeats=True, seed=seed)
    brief = result.summary().brief
    assert brief.problem.startswith("The most popular item")
    assert "The long tail" in [each.title for each in result.sections()]


def test_a_column_number_groups_as_its_heading_does():
    items = pd.DataFrame({"item": [*"abcx"], "artist": ["P", "P", "Q", "R"]})
    by_number, by_name = (
        judged(export(u1="a b", u2="a c"), None, items=items, by=by)[0].by for by in (2, "artist")
    )
    assert by_number.over_exposed == by_name.over_exposed != ()


def test_models_are_named_by_their_specs(log):
    models = [oc.item_knn(log), oc.item_knn(log, inverted=True), oc.user_knn(log)]
    names = [each.name for each in oc.audit(log, models, experiments=False).recommenders]
    assert names == ["item-knn:k=10", "item-knn:k=10,inverted=true", "user-knn:k=100"]


def test_two_networks_of_one_name_are_both_shown_and_recorded(log, tmp_path):
    paths = [tmp_path / folder / "sim.csv" for folder in "ab"]
    for k, path in enumerate(paths, 2):
        oc.neighbors(log, k=k).write(path)
    result = oc.audit(log, "popular", networks=paths)
    inputs = result.provenance.inputs
    assert [inputs[f"network {name}"].name for name in ("sim", "sim (2)")] == [*map(str, paths)]
    assert [each.heading for each in result.summary().tables[-1].columns[1:]] == [
        "sim",
        "sim (2)",
    ]


def test_only_what_may_be_shown_is_listed_and_counted():
    items = pd.DataFrame({"item": ["a", "b", "new"], "artist": ["P", "P", "N"]})
    rules = {"catalog": ["a", "b", "c", "new"], "exclude": ["c"], "items": items, "by": "artist"}
    result = oc.audit(TRAIN, {"live": export(u1="c d a new")}, n=2, **rules)
    assert result.recommenders[0].catalog_coverage == 2 / 3
    slots = result.to_pandas("groups").set_index("artist").slots_live
    assert slots.to_dict() == {"P": 1, "N": 1}


def test_frames_of_items_and_users():
    result = oc.audit(TRAIN, {"live": export(u1="a b", u2="a c")}, test=pairs(u1="a", u2="d"))
    slots = result.to_pandas("items").set_index("item").slots_live
    assert slots.to_dict() == {"x": 0, "a": 2, "b": 1, "c": 1, "d": 0}
    assert result.to_pandas("users").set_index("user").hits_live.to_dict() == {"u1": 1, "u2": 0}


def test_the_first_screen_names_both_catalogues_and_whose_lists_and_no_spec():
    log = skewed_log(60, 200, 0.03)
    result = oc.audit(log, experiments=False)
    brief = result.summary().brief
    assert (
        f"the {result.recommenders[2].users} test users, a standard similar-users" in brief.extent
    )
    assert f"(the whole log has {len(log.item_ids)})" in brief.extent
    assert "knn" not in str(brief)


@pytest.fixture(scope="module")
def dated():
    rows = skewed_log(80, 60, 0.3).to_pandas()[["user", "item"]]
    return rows.assign(
        timestamp=1_700_000_000 + 3600 * np.random.default_rng(0).permutation(len(rows))
    )


def test_a_dated_log_is_split_by_time_unless_the_papers_split_is_asked_for(dated):
    def precisions(**options):
        result = oc.audit(dated, "item-knn", experiments=False, **options)
        swept = oc.sweep(dated, "item-knn", [None], **options)
        assert (swept.split, swept.frontier[0].precision) == (
            result.split,
            result.recommenders[0].precision,
        )
        return result.split, result.recommenders[0].precision

    def on(by):
        train, test = oc.split(dated, by=by)
        result = oc.audit(train, "item-knn", test=test, experiments=False)
        assert result.split == "given"
        return by, result.recommenders[0].precision

    assert precisions() == on("time")
    assert precisions(split_by="random") == on("random")


def test_seeds_give_the_mean_and_interval_of_single_audits(log):
    options = {"models": ["item-knn", "random"], "experiments": False}
    result = oc.audit(log, seed=2, seeds=3, **options)
    singles = [oc.audit(log, seed=seed, **options).recommenders for seed in (2, 3, 4)]
    assert result.recommenders == singles[0]
    table = result.to_pandas("seeds").set_index(["name", "metric"])
    for at, name in enumerate(options["models"]):
        values = [each[at].evenness for each in singles]
        margin = 4.302653 * np.std(values, ddof=1) / np.sqrt(3)
        row = table.loc[name, "evenness"]
        assert (row["mean"], row.high) == pytest.approx((np.mean(values), np.mean(values) + margin))
        assert result.to_pandas().evenness_mean[at] == row["mean"]
    with pytest.raises(oc.InputError, match="all fitted elsewhere"):
        oc.audit(log, oc.popular(log), seeds=3)


def test_seeds_move_the_cut_of_a_split_by_time(dated):
    result = oc.audit(dated, "item-knn", seeds=3, experiments=False)
    precision = next(each for each in result.seeds if each.metric == "precision")
    assert (result.split, precision.low < precision.mean < precision.high) == ("time", True)


def test_reading_reads_the_log():
    plays = pairs(u1="a b", u2="a c").assign(quantity=[1, -1, 1, 1], revenue=[5, 0, 5, 9])
    reading = oc.Reading(value_col="revenue", min_value=6)
    lists = export(u2="a c")
    assert oc.audit(plays, lists, reading=reading).data.interactions == 1
    assert oc.sweep(plays, lists, [None], reading=reading).data.interactions == 1


def test_a_group_of_one_user_has_no_figures():
    train = log_from(u1="a", u2="a b", u3="a b", u4="a b c", u5="d e")
    found, _ = judged("popular", pairs(u2="c", u3="d", u5="a"), train=train, n=1)
    niche, middle = found.user_groups
    assert niche.model_dump(exclude_none=True) == {"group": "niche", "users": 1}
    assert (middle.users, middle.precision is None, middle.own is None) == (2, False, False)


def test_new_items_of_the_catalogue_are_in_the_tail():
    lists = export(u1="new", u3="x")
    found, _ = judged(lists, None, n=1, repeats=True)
    assert (found.tail_share, found.unknown_share) == (0, 0.5)
    found, _ = judged(lists, None, n=1, repeats=True, catalog=[*"abcdx", "new"])
    assert (found.tail_share, found.unknown_share, found.catalog_coverage) == (0.5, 0, 2 / 6)


def test_every_table_is_a_frame_of_numbers_and_charts_name_their_model(log):
    result = oc.audit(log, {"near": "item-knn", "alike": "user-knn"}, k_range=True)
    for name in "k_range", "neighborhoods", "trade_offs", "networks", "pairs", "user_groups":
        frame = result.to_pandas(name)
        assert len(frame)
        assert not frame.map(lambda cell: isinstance(cell, dict | list | tuple)).any(axis=None)
    assert result.to_pandas("pairs").precision_low[0] == result.pairs[0].precision.low
    charts = result.charts()
    for name in "near", "alike":
        assert name in charts[f"trade-off-evenness-{name}"].to_dict()["title"]
    assert result.focus in charts[f"over-exposed-items-{result.focus}"].to_dict()["title"]


def test_a_sweeps_verdict_ignores_the_order_of_its_fixes(log):
    fixes = [None, "bayes:alpha=0.3", "bayes:alpha=0.9"]
    one, other = (oc.sweep(log, "item-knn", each).summary() for each in (fixes, fixes[::-1]))
    assert (one.brief, one.findings) == (other.brief, other.findings)
    assert "bayes:alpha=0.9" in one.brief.verdict
