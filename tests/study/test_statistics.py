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
from offchart._evaluate.intervals.paired import sequential_critical_t, tukey_interval
from tests.study.making import make_study, ring

COLUMNS = ["participant", "arm", "item", "familiarity", "rating"]
FIELD = {
    "A": [8, 9, 6, 5, 8, 7, 10, 12],
    "B": [7, 5, 2, 3, 4, 5, 2, 6],
    "C": [1, 2, 3, 1, 5, 6, 7, 8],
    "D": [6, 5, 8, 9, 8, 7, 2, 1],
}
ONE_USER = {"log": pd.DataFrame({"user": ["u"], "item": ["item00"]}), "invite_only": True}
# Celma & Herrera's Table 4: the shares, and the mean ratings, of unknown, artist and song.
CF = (0.7169, 0.1281, 0.1550), (3.03, 3.88, 4.64)
HY = (0.7834, 0.1095, 0.1071), (2.77, 3.67, 4.55)
CB = (0.8097, 0.0853, 0.1050), (2.57, 3.61, 4.56)


def draw(seed, arms, people, per_arm=6):
    """Return simulated familiarities and ratings, of shape (people, arms, per_arm)."""
    random, shape = np.random.default_rng(seed), (people, len(arms), per_arm)
    shares, means = (np.array(each) for each in zip(*arms.values(), strict=True))
    known = (random.random((*shape, 1)) > shares.cumsum(axis=1)[:, None, :2]).sum(axis=-1)
    level = (means[np.arange(len(arms))[:, None], known] - 1) / 4
    chance = level + random.normal(0, 0.04, (people, 1, 1)) + random.normal(0, 0.18, shape)
    return known, 1 + random.binomial(4, np.clip(chance, 0, 1))


def frame(arms, known, ratings):
    person, arm, _ = np.indices(known.shape).reshape(3, -1)
    familiarity = np.array(["unknown", "artist", "song"])[known.ravel()]
    cells = person, np.array(list(arms))[arm], np.arange(known.size), familiarity, ratings.ravel()
    return pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))


def simulate(seed, arms, people):
    return frame(arms, *draw(seed, arms, people))


def t_at_each_look(known, ratings):
    """Return the first two arms' paired t after each participant, and how many count by then."""
    with np.errstate(all="ignore"):
        means = (ratings * (known == 0)).sum(axis=-1) / (known == 0).sum(axis=-1)
        gaps = means[..., 0] - means[..., 1]
        people = np.isfinite(gaps).cumsum(axis=-1)
        total, squares = np.nancumsum(gaps, axis=-1), np.nancumsum(gaps**2, axis=-1)
        variance = (squares - total**2 / people) / (people - 1)
        return np.where(variance > 1e-9, total / np.sqrt(variance * people), 0), people


def is_won_at_each_look(known, ratings):
    t, people = t_at_each_look(known, ratings)
    critical = [np.inf] * 2 + [sequential_critical_t(n, 0.05) for n in range(2, people.max() + 1)]
    return np.abs(t) > np.array(critical)[people]


def many_studies(seed, arms, studies, people):
    drawn = draw(seed, arms, studies * people)
    return [each.reshape(studies, people, *each.shape[1:]) for each in drawn]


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
    two_arms = oc.study_results(table[table.arm < "C"], scale=(1, 12)).tests.unknown_rating
    assert two_arms.pairs[0].p_pooled == pytest.approx(stats.ttest_rel(FIELD["A"], FIELD["B"])[1])


def test_each_outcome_agrees_with_statsmodels_on_complete_cases():
    table = simulate(1, {"a": CF, "b": HY, "c": CB}, 40)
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


def test_tukeys_interval_misses_in_one_null_study_of_twenty():
    studies = np.random.default_rng(0).normal(size=(1000, 3, 30))
    intervals = [
        [tukey_interval(study[at] - study[at - 1], 3) for at in range(3)] for study in studies
    ]
    missed = [any(each.low > 0 or each.high < 0 for each in study) for study in intervals]
    assert np.mean(missed) == pytest.approx(0.05, abs=0.02)


@pytest.mark.slow
def test_reading_the_verdict_after_every_participant_finds_few_false_winners():
    arms = dict.fromkeys("ab", CF)
    known, ratings = many_studies(31, arms, 1000, 200)
    won, (t, people) = is_won_at_each_look(known, ratings), t_at_each_look(known, ratings)
    by_tukey = np.abs(t) > stats.t.isf(0.025, np.maximum(people - 1, 1))
    assert won.any(axis=1).mean() < 0.05 < 0.25 < by_tukey.any(axis=1).mean()

    # The product agrees with this twin on both sides of a false win, and where only Tukey's errs.
    looks = [(study, won[study].argmax()) for study in np.flatnonzero(won.any(axis=1))[:5]]
    looks += [(study, look - 1) for study, look in looks]
    looks += [(study, 199) for study in np.flatnonzero(by_tukey[:, -1] & ~won[:, -1])[:5]]
    for study, look in looks:
        result = oc.study_results(frame(arms, known[study, : look + 1], ratings[study, : look + 1]))
        lead = result.lead
        assert (lead.finding == "best") == (lead.low > 0) == (lead.p < 0.05) == won[study, look]
        assert (result.tests.unknown_rating.pairs[0].p < 0.05) == by_tukey[study, look]


def test_the_papers_ordering_is_recovered():
    result = oc.study_results(simulate(0, {"1-CF": CF, "2-HY": HY, "3-CB": CB}, 288))
    ratings, shares = result.tests.unknown_rating, result.tests.unknown_share
    assert all(pair.difference > 0 for pair in ratings.pairs)
    assert all(pair.difference < 0 for pair in shares.pairs)
    assert all(pair.p < 0.05 for test in (ratings, shares) for pair in test.pairs[:2])
    assert (shares.df1, shares.df2) == (2, 574)
    assert result.verdict.startswith("1-CF is best: it leads 2-HY by")
    assert [case.share for case in result.cases[:3]] == pytest.approx(CF[0][::-1], abs=0.03)


@pytest.mark.parametrize("shared", [0, 4])
def test_the_planned_number_of_participants_has_the_power(tmp_path, shared):
    networks = {"a": ring(range(1, 7)), "b": ring(range(7 - shared, 13 - shared))}
    folder = make_study(tmp_path, networks, per_arm=6, effect=0.5, **ONE_USER)
    people = json.loads((folder / "study.json").read_text())["participants_needed"]
    arms = {"a": ((0.75, 0.1, 0.15), (3.25, 4, 4)), "b": ((0.75, 0.1, 0.15), (2.75, 4, 4))}
    known, ratings = many_studies(0, arms, 500, people)
    for each in known, ratings:
        each[:, :, 1, :shared] = each[:, :, 0, :shared]
    assert 0.72 < is_won_at_each_look(known, ratings)[:, -1].mean() < 0.88


def test_a_rating_off_the_scale_is_refused_with_its_line(cli):
    table = simulate(0, {"a": CF, "b": CB}, 4)
    for wrong, rows in (99, 15), (0, 15), (6, 15), (7, 1):
        spoilt = table.assign(rating=table.rating.mask(table.index.isin(range(3, 3 + rows)), wrong))
        spoilt.to_csv("a.csv", index=False)
        said = " ".join(cli("study", "results", "a.csv", status=2).stderr.split())
        assert f"line 5: the rating {wrong} is outside the scale of 1 to 5" in said
        assert "--scale" in said
    assert "Warning" not in cli("study", "results", "a.csv", "--scale", 1, 7).output
    with pytest.raises(oc.InputError, match="lowest and the highest"):
        oc.study_results(table, scale=(5, 1))


def test_no_worse_takes_an_interval_and_not_a_large_p():
    alike = {"a": CF, "b": CF}
    few, many = (oc.study_results(simulate(3, alike, people)) for people in (5, 900))
    assert "inconclusive" in few.verdict
    assert few.tests.unknown_rating.pairs[0].no_worse == ()
    assert many.tests.unknown_rating.pairs[0].no_worse == ("a", "b")
    assert many.lead.finding == "alike"


def test_an_untidy_table_gives_the_same_tests(tmp_path):
    table = simulate(2, {"a": CF, "b": CB}, 12)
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
        ("p,a,i,song,3\np,b,i,song,1e300", "line 3: the rating 1e+300"),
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
    assert "fewer than two participants" in str(oc.study_results("a.csv").notes)
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_table_needs_no_extra(tmp_path):
    field_table().to_csv(tmp_path / "a.csv", index=False)
    hide = "import sys; sys.modules.update(dict.fromkeys(sys.argv[1:]))"
    run = "from offchart._cli.app import app; app(['study', 'results', 'a.csv'])"
    extras = ["sqlalchemy", "alembic", "fastapi", "httpx", "av", "pyloudnorm", "PIL", "altair"]
    extras += ["anyascii", "rapidfuzz"]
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
