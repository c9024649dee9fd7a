import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols

import offchart as oc
from offchart._evaluate.intervals.paired import clustered_slope_interval


def answers(levels, people=30, *, noise=0.5, slope=0.0, order="rotated", per_arm=3, seed=0):
    """Simulate ratings around each arm's level, which move by `slope` with each position."""
    random, arms, rows = np.random.default_rng(seed), list(levels), []
    for person in range(people):
        played = [arm for arm in arms for _ in range(per_arm)]
        if order == "rotated":
            played = np.roll(arms, person).tolist() * per_arm
        for at, arm in enumerate(played, 1):
            rating = levels[arm] + slope * at + noise * random.normal()
            rows.append((f"p{person}", arm, f"i{at}", "unknown", rating, at))
    names = ["participant", "arm", "item", "familiarity", "rating", "position"]
    return pd.DataFrame(rows, columns=names)


def results(table):
    # Normal noise, unlike a rating, has no ends.
    return oc.study_results(table, scale=(-10, 20))


def headline(result):
    return result.verdict.splitlines()[0]


def test_the_first_line_names_the_best_arm_its_lead_and_how_sure_that_is(cli):
    table = answers({"A": 2.5, "B": 3, "C": 4.5})
    result = results(table)
    means, lead = table.groupby("arm").rating.mean(), result.lead
    assert (lead.finding, lead.arm, lead.runner_up) == ("best", "C", "B")
    assert lead.low < lead.difference == pytest.approx(means["C"] - means["B"])
    assert headline(result) == (
        f"C is best: it leads B by {lead.difference:.2f} points "
        f"(95% interval {lead.low:.2f} to {lead.high:.2f}, p < 0.001)."
    )
    table.to_csv("answers.csv", index=False)
    assert (
        cli("study", "results", "answers.csv", "--scale", 0, 9)
        .stdout.lstrip()
        .startswith("C is best")
    )


@pytest.mark.parametrize(
    ("levels", "people", "finding", "words"),
    [
        ({"A": 3, "B": 3}, 4, "inconclusive", "may be chance"),
        ({"A": 3, "B": 3, "C": 2}, 200, "alike", "rated alike, within 0.25"),
        ({"A": 3.05, "B": 3}, 30, "no worse", "A is no worse than B"),
    ],
)
def test_no_arm_is_called_best_without_the_evidence(levels, people, finding, words):
    result = results(answers(levels, people))
    assert result.lead.finding == finding
    assert words in headline(result)
    assert "is best" not in result.verdict


def test_the_best_arm_must_beat_every_other_and_not_only_the_runner_up():
    table = answers({"A": 4, "B": 3.5, "C": 3}, 12, noise=0.05)
    table.loc[table.arm == "C", "rating"] += np.repeat([2, -2] * 6, 3)
    result = results(table)
    assert (result.lead.finding, result.lead.unbeaten) == ("inconclusive", ("C",))
    assert "not shown to beat C" in headline(result)


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_arms_and_rows_never_changes_the_verdict(seed):
    random = np.random.default_rng(seed)
    levels = dict(zip("ABC", random.choice([3, 3.4], 3), strict=True))
    table = answers(levels, 12, seed=seed).drop(columns="position").round()
    if seed % 2:  # two arms tie exactly
        table.loc[table.arm == "C", "rating"] = random.permutation(table.rating[table.arm == "A"])
    first = results(table)
    for other in table.sort_values("arm", ascending=False), table.sample(frac=1, random_state=seed):
        again = results(other)
        assert again.verdict == first.verdict
        assert (again.lead.low, again.lead.p) == pytest.approx((first.lead.low, first.lead.p))
        assert again.summary().brief == first.summary().brief
    if seed % 2 == 0:  # names decide the order in the tables, and nothing else
        lead = results(table.replace({"arm": {"A": "Z"}})).lead
        expected = first.lead.finding, first.lead.difference, first.lead.low, first.lead.p
        assert (lead.finding, lead.difference, lead.low, lead.p) == pytest.approx(expected)


def test_with_two_participants_no_interval_passes_the_ends_of_the_scale():
    rows = [("p", "a", 5), ("p", "b", 1), ("q", "a", 2), ("q", "b", 3)]
    table = pd.DataFrame(rows, columns=["participant", "arm", "rating"])
    result = oc.study_results(table.assign(item=table.arm, familiarity="unknown"))
    test = result.tests.unknown_rating
    assert {(each.low, each.high) for each in test.means} == {(1, 5)}
    assert {(each.low, each.high) for each in (*test.pairs, result.lead)} == {(-4, 4)}


def test_a_unanimous_gap_is_a_finding_by_the_sign_test():
    result = results(answers({"A": 5, "B": 2}, 10, noise=0))
    assert headline(result) == (
        "A is best: all 10 participants rated A 3 points higher than B (sign test, p = 0.002)."
    )
    assert result.lead.p == pytest.approx(stats.binomtest(10, 10).pvalue)
    three_arms = results(answers({"A": 5, "B": 2, "C": 1}, 10, noise=0))
    assert three_arms.lead.p == pytest.approx(3 * result.lead.p)
    few = results(answers({"A": 5, "B": 2}, 3, noise=0))
    assert (few.lead.finding, few.lead.p) == ("inconclusive", 0.25)
    assert "rated A and B the same" in results(answers({"A": 3, "B": 3}, noise=0)).verdict


@pytest.mark.parametrize("per_arm", [1, 3])
def test_an_order_that_could_explain_the_lead_gets_a_warning(per_arm):
    result = results(answers({"A": 5, "B": 5}, slope=-0.6, order="A", per_arm=per_arm))
    [imbalance] = result.position.imbalances
    assert (imbalance.earlier, imbalance.places, imbalance.could_explain) == ("A", per_arm, True)
    assert "That order could explain the difference" in result.verdict.splitlines()[1]
    if per_arm == 1:
        assert result.position.drift is None
    else:
        assert result.position.drift.slope == pytest.approx(-0.6, abs=0.15)


def test_an_uneven_order_that_explains_nothing_is_only_reported():
    [warning] = results(answers({"A": 4, "B": 2}, order="A")).warnings
    assert warning == "The arms differ in position: A came 3.0 places before B on average."


def test_a_balanced_order_has_its_drift_measured_and_no_warning():
    result = results(answers({"A": 5, "B": 4}, slope=-0.3))
    assert result.position.drift.slope == pytest.approx(-0.3, abs=0.1)
    assert [each.mean for each in result.position.means] == pytest.approx([3.5, 3.5])
    assert result.warnings == ()


def test_the_drift_agrees_with_a_regression_clustered_by_participant():
    table = answers({"A": 3, "B": 4, "C": 2}, 12, slope=-0.1).sample(frac=0.8, random_state=0)
    clusters = {"groups": pd.factorize(table.participant)[0], "use_correction": False}
    fit = ols("rating ~ position + arm + participant", table).fit(
        cov_type="cluster", cov_kwds=clusters
    )
    reach = fit.bse["position"] * np.sqrt(12 / 11) * stats.t.isf(0.025, 11)
    drift = results(table).position.drift
    assert [drift.slope, drift.high - drift.slope] == pytest.approx([fit.params["position"], reach])


def test_the_drifts_interval_covers_the_truth():
    random = np.random.default_rng(0)
    person, position = np.indices((20, 8)).reshape(2, -1)
    covered = []
    for _ in range(1000):
        own_slope = random.normal(-0.1, 0.1, 20)[person]
        rating = own_slope * (position - 3.5) + random.normal(size=160)
        drift = clustered_slope_interval(position - 3.5, rating, person)
        covered.append(drift.low < -0.1 < drift.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_a_position_column_of_something_else_is_ignored_with_a_note():
    result = results(answers({"A": 4, "B": 2}).assign(position="manager"))
    assert result.position is None
    assert 'Ignored the column "position"' in " ".join(result.notes)


def test_the_words_of_the_card_page_are_read_and_the_results_speak_of_items():
    table = answers({"A": 4, "B": 2})
    songs = results(table.assign(familiarity=["unknown", "artist", "song"] * 60))
    cards = results(table.assign(familiarity=["No", "Only who made it", "Yes, by name"] * 60))
    assert (cards.cases, cards.tests) == (songs.cases, songs.tests)
    assert "Unknown items from A" in cards.verdict
    assert "Unknown songs from A" in songs.verdict
