import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM

import offchart as oc
from offchart._data.ids import Ids
from offchart._study.answers import FAMILIARITIES, Answers
from offchart._study.outcomes import analyze, participant_means
from offchart._study.power import participants_needed
from offchart._study.statistics import anova, compare, critical_t

COLUMNS = ["participant", "arm", "item", "familiarity", "rating"]
FIELD = {
    "A": [8, 9, 6, 5, 8, 7, 10, 12],
    "B": [7, 5, 2, 3, 4, 5, 2, 6],
    "C": [1, 2, 3, 1, 5, 6, 7, 8],
    "D": [6, 5, 8, 9, 8, 7, 2, 1],
}
# Celma & Herrera's Table 4: the shares, and the mean ratings, of unknown, artist and song.
CF = (0.7169, 0.1281, 0.1550), (3.03, 3.88, 4.64)
HY = (0.7834, 0.1095, 0.1071), (2.77, 3.67, 4.55)
CB = (0.8097, 0.0853, 0.1050), (2.57, 3.61, 4.56)


def simulate(seed, arms, people, per_arm=6):
    random = np.random.default_rng(seed)
    person, arm, _ = np.indices((people, len(arms), per_arm)).reshape(3, -1)
    shares, means = (np.array(each) for each in zip(*arms.values(), strict=True))
    known = (random.random((len(arm), 1)) > shares.cumsum(axis=1)[arm, :2]).sum(axis=1)
    leniency = random.normal(0, 0.04, people)[person]
    chance = np.clip(
        (means[arm, known] - 1) / 4 + leniency + random.normal(0, 0.18, len(arm)), 0, 1
    )
    ratings, no_positions = 1.0 + random.binomial(4, chance), np.full(len(arm), np.nan)
    return Answers(
        person, arm, known, ratings, no_positions, Ids(map(str, range(people))), Ids(arms)
    )


def frame(answers):
    known = np.array(FAMILIARITIES)[answers.familiarity]
    arms, items = answers.arm_ids.labels[answers.arm], np.arange(len(known))
    return pd.DataFrame(
        dict(zip(COLUMNS, (answers.participant, arms, items, known, answers.rating), strict=True))
    )


def field_table():
    rows = [(p, arm, "x", "unknown", r) for arm in FIELD for p, r in enumerate(FIELD[arm])]
    return pd.DataFrame(rows, columns=COLUMNS)


def test_fields_example(cli):
    field_table().to_csv("answers.csv", index=False)
    result = json.loads(cli("study", "results", "answers.csv", "--json").stdout)
    test = result["tests"]["unknown_rating"]
    assert (test["df1"], test["df2"], test["participants"]) == (3, 21, 8)
    found = [test[key] for key in ("f", "p", "epsilon", "p_corrected")]
    assert found == pytest.approx([3.793806, 0.0255703, 0.5328456, 0.0625841], abs=1e-6)
    tukey = [0.0084429, 0.0039989, 0.5771849, 0.9995568, 0.6884919, 0.8094936]
    assert [pair["p"] for pair in test["pairs"]] == pytest.approx(tukey, abs=1e-6)
    assert result["tests"]["unknown_share"]["f"] is None
    assert any("1 to 5" in note for note in result["notes"])


def test_the_pooled_tukey_test_uses_the_error_of_a_two_way_fit():
    table = field_table()
    fit = ols("rating ~ C(participant) + arm", table).fit()
    for pair in oc.study_results(table).tests.unknown_rating.pairs:
        q = abs(pair.difference) / np.sqrt(fit.mse_resid / 8)
        assert pair.p_pooled == pytest.approx(stats.studentized_range.sf(q, 4, fit.df_resid))
    two_arms = oc.study_results(table[table.arm < "C"]).tests.unknown_rating
    assert two_arms.pairs[0].p_pooled == pytest.approx(stats.ttest_rel(FIELD["A"], FIELD["B"])[1])


def test_each_outcome_agrees_with_statsmodels_on_complete_cases():
    table = frame(simulate(1, {"a": CF, "b": HY, "c": CB}, 40))
    tests = oc.study_results(table).tests
    unknown = table.familiarity == "unknown"
    outcomes = table[unknown], table.assign(rating=unknown * 1.0), table[~unknown]
    for (_, test), rows in zip(tests, outcomes, strict=True):
        means = rows.pivot_table("rating", "participant", "arm").dropna()
        long = means.reset_index().melt("participant")
        twin = AnovaRM(long, "value", "participant", ["arm"]).fit().anova_table.iloc[0]
        assert [test.f, test.df1, test.df2, test.p] == pytest.approx(list(twin))
        assert test.dropped == 40 - len(means)
    assert tests.familiar_rating.dropped > 0


def largest_t(means):
    gaps = means - np.roll(means, 1, axis=1)
    return np.abs(gaps.mean(axis=0) / gaps.std(axis=0, ddof=1)).max() * np.sqrt(len(means))


@pytest.mark.slow
def test_one_null_study_in_twenty_is_significant():
    significant = []
    for seed in range(1000):
        outcomes = participant_means(simulate(seed, dict.fromkeys("abc", CF), 60)).values()
        complete = [means[~np.isnan(means).any(axis=1)] for means in outcomes]
        tukey = largest_t(complete[1]) > critical_t(3, 59)
        significant.append([*(anova(means)["p"] < 0.05 for means in complete), tukey])
    assert np.mean(significant, axis=0) == pytest.approx(0.05, abs=0.02)


def test_the_papers_ordering_is_recovered():
    result = analyze(simulate(0, {"CF": CF, "HY": HY, "CB": CB}, 288), margin=0.25)
    ratings, shares = result.tests.unknown_rating, result.tests.unknown_share
    assert all(pair.difference > 0 for pair in ratings.pairs)
    assert all(pair.difference < 0 for pair in shares.pairs)
    assert all(pair.p < 0.05 for test in (ratings, shares) for pair in test.pairs[:2])
    assert (shares.df1, shares.df2) == (2, 574)
    assert result.verdict.startswith("CF is best: it leads HY by")
    assert [case.share for case in result.cases[:3]] == pytest.approx(CF[0][::-1], abs=0.03)


def test_the_planned_number_of_participants_has_the_power():
    people = participants_needed(0.4, arms=2, per_arm=6)
    arms = {"a": ((0.75, 0.1, 0.15), (3.2, 4, 4)), "b": ((0.75, 0.1, 0.15), (2.8, 4, 4))}
    studies = (
        participant_means(simulate(seed, arms, people))["unknown_rating"] for seed in range(400)
    )
    power = np.mean([anova(m[~np.isnan(m).any(axis=1)])["p"] < 0.05 for m in studies])
    assert 0.74 < power < 0.88


def test_no_worse_takes_an_interval_and_not_a_large_p():
    alike = {"a": CF, "b": CF}
    few, many = (analyze(simulate(3, alike, people), margin=0.25) for people in (5, 900))
    assert "inconclusive" in few.verdict
    assert few.tests.unknown_rating.pairs[0].no_worse == ()
    assert many.tests.unknown_rating.pairs[0].no_worse == ("a", "b")
    better = compare(np.array([[4, 3], [5, 3.9], [3, 2.1]]), "ab", margin=0.25)
    assert better.pairs[0].no_worse == ("a",)


def test_an_untidy_table_gives_the_same_tests(tmp_path):
    table = frame(simulate(2, {"a": CF, "b": CB}, 12))
    untidy = pd.concat([table, table[:2]]).sample(frac=1, random_state=0)
    untidy = untidy.assign(familiarity=untidy.familiarity.str.title()).rename(columns=str.upper)
    text = untidy[untidy.columns[::-1]].to_csv(sep=";", index=False, decimal=",")
    (tmp_path / "a.csv").write_text(f"Our study\n\n{text};Song;9;a;1\n", "utf-16")
    result = oc.study_results(tmp_path / "a.csv")
    assert result.cases[2].answers == oc.study_results(table).cases[2].answers
    assert result.tests.unknown_rating.f == pytest.approx(
        oc.study_results(table).tests.unknown_rating.f
    )
    assert "2 exact copies" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("p,a,i,maybe,3\np,b,i,song,3", 'line 2: "familiarity" is "maybe"'),
        ("p,a,i,song,3\np,b,i,song,good", "line 3"),
        ("p,a,i,song,3\np,b,i,song,1e300", "too large"),
        ("p,a,i,song,3\nq,a,i,song,4", "1 arm"),
    ],
)
def test_bad_answers_are_refused(cli, tmp_path, rows, message):
    (tmp_path / "a.csv").write_text(f"{','.join(COLUMNS)}\n{rows}\n")
    assert message in cli("study", "results", "a.csv", status=2).stderr


def test_one_participant_gives_nulls_with_reasons(cli, tmp_path):
    (tmp_path / "a.csv").write_text(f"{','.join(COLUMNS)}\np,<b>,i,unknown,3\np,b,j,unknown,4\n")
    run = cli("study", "results", "a.csv", "-o", "report.html")
    assert "inconclusive" in run.stdout
    assert "fewer than two participants" in run.stderr
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_table_needs_no_extra(tmp_path):
    field_table().to_csv(tmp_path / "a.csv", index=False)
    hide = "import sys; sys.modules.update(dict.fromkeys(sys.argv[1:]))"
    run = "from offchart._cli.app import app; app(['study', 'results', 'a.csv'])"
    extras = ["sqlalchemy", "alembic", "fastapi", "httpx", "av", "pyloudnorm", "PIL", "altair"]
    extras += ["anyascii"]
    output = subprocess.check_output(
        [sys.executable, "-c", f"{hide}; {run}", *extras], cwd=tmp_path
    )
    assert b"3.79" in output


def test_one_participant_is_too_few_for_a_verdict():
    rows = [("ann", "a", "x", "unknown", 1), ("ann", "b", "y", "unknown", 5)]
    answers = pd.DataFrame(rows, columns=["participant", "arm", "item", "familiarity", "rating"])
    assert "too few participants" in oc.study_results(answers).verdict


def test_typed_arms_and_familiarities_give_the_same_results():
    ratings = np.random.default_rng(0).integers(1, 6, 24).tolist()
    clean = {
        "participant": [f"p{at // 4}" for at in range(24)],
        "arm": ["CF", "CF", "CB", "CB"] * 6,
        "item": list("abcd") * 6,
        "familiarity": ["unknown", "artist", "unknown", "song"] * 6,
        "rating": ratings,
    }
    typed = clean | {
        "arm": ["cf", *clean["arm"][1:]],
        "familiarity": ["No", "Artist only", "UNKNOWN", "Artist and title"] * 6,
    }
    expected, found = oc.study_results(clean), oc.study_results(typed)
    assert (found.cases, found.tests) == (expected.cases, expected.tests)
    assert any('arm in "cf"' in note for note in found.notes)
