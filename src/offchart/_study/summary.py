"""A study's verdict and tables."""

from offchart._base.words import UNDEFINED, count, counted, interval, number, percent, signed
from offchart._report.document import Brief, Column, Highlight, Summary, Table, Tone
from offchart._study.result import (
    STUDY_NAMES,
    WORDING,
    Lead,
    OutcomeTest,
    Position,
    StudyResults,
    outcome_names,
)

_OUTCOME = Column("Outcome", numeric=False)
_TERMS = {"arm": "One of the recommenders that the study compares."}


def summary(result: StudyResults) -> Summary:
    """Return the verdict, the paper's Table 4 and the tests."""
    headline, *lines = result.verdict.splitlines()
    findings = [line for line in lines if line not in result.warnings]
    if result.position:
        findings.append(drift_in_words(result.position))
    answers = counted(result.distinct_answers, "answer")
    findings.append(f"{counted(result.participants, 'participant')} gave {answers}.")
    tables = [
        sequential_table(result),
        cases_table(result),
        anova_table(result),
        pairs_table(result),
    ]
    return Summary(
        findings,
        [each for each in tables if each.rows],
        _highlights(result),
        brief=_brief(result, result.lead, headline) if result.lead else Brief(headline),
        terms=_TERMS,
        title=STUDY_NAMES[result.medium],
    )


def drift_in_words(position: Position) -> str:
    if not (drift := position.drift):
        return "The order of arms varies too little to measure the effect of position."
    return (
        f"From one position to the next, ratings change by {signed(drift.slope)} points "
        f"(95% interval {interval(drift.low, drift.high)}), for the same participant and arm."
    )


def _brief(result: StudyResults, lead: Lead, headline: str) -> Brief:
    thing = WORDING[result.medium].thing
    advice = {
        "best": f"For {thing}s that are new to people, prefer {lead.arm}.",
        "alike": f"Choose between {lead.arm} and {lead.runner_up} on other grounds.",
        "no worse": f"{lead.arm} can take the place of {lead.runner_up}.",
        "inconclusive": "Do not choose an arm on these ratings. More participants could settle it.",
    }[lead.finding]
    measured = (
        f"Points are ratings of {thing}s that people did not know, given blind. They come from "
        f"{counted(result.tests.unknown_rating.participants, 'participant')}."
    )
    if result.position and any(each.could_explain for each in result.position.imbalances):
        problem = "The order of play could explain a difference between the arms."
        return Brief(headline, "caution", problem, remedy="Repeat the study with the arms rotated.")
    tone: Tone = "neutral" if lead.finding == "inconclusive" else "good"
    return Brief(headline, tone, problem=measured, remedy=advice)


def _highlights(result: StudyResults) -> list[Highlight]:
    """Return the mean ratings of the best few arms."""
    means = sorted(result.tests.unknown_rating.means, key=lambda each: -round(each.mean, 9))
    label = f"mean rating of unknown {WORDING[result.medium].thing}s"
    return [Highlight(number(each.mean, 2), label, subject=each.arm) for each in means[:4]]


def cases_table(result: StudyResults) -> Table:
    words = WORDING[result.medium]
    columns = [
        Column("Arm", numeric=False),
        Column("Known", f"What the {words.person} recalled.", numeric=False),
        Column("Answers", f"A {words.trial} that two arms proposed counts for both."),
        Column("Share", "Of the arm's answers."),
        Column("Rating", "The mean over answers. Higher is better liked."),
        Column("SD", "The standard deviation of those ratings."),
    ]
    rows = [
        [
            case.arm,
            words.known[case.familiarity],
            count(case.answers),
            percent(case.share),
            number(case.mean_rating, 2),
            number(case.sd_rating, 2),
        ]
        for case in result.cases
    ]
    return Table(f"What {words.person}s knew, and how they rated it", columns, rows)


def anova_table(result: StudyResults) -> Table:
    columns = [
        _OUTCOME,
        Column("People", "Participants who have the outcome in every arm."),
        Column("Dropped", "Participants who lack it in some arm."),
        Column("F", "The variance between arms over the variance that is left."),
        Column("df", "Degrees of freedom."),
        Column("p", "The chance of so large an F if the arms were alike."),
        Column("Corrected p", "By Greenhouse-Geisser, for pairs of arms that vary unequally."),
    ]
    rows = [
        [
            outcome_names(result.medium)[name],
            count(test.participants),
            count(test.dropped),
            number(test.f, 2),
            _degrees(test),
            _p(test.p),
            _p(test.p_corrected),
        ]
        for name, test in result.tests
    ]
    return Table("Within-subject ANOVA", columns, rows)


def sequential_table(result: StudyResults) -> Table:
    columns = [
        Column("Pair", numeric=False),
        Column("Difference", "The first arm minus the second, averaged over participants."),
        Column("95% interval", "It holds for all pairs, however often the results are read."),
        Column("p", "Adjusted likewise. A pair with no interval has a sign test."),
        Column("No worse", f"Shown to lose less than {result.margin:g} points.", numeric=False),
    ]
    rows = [
        [
            f"{pair.first} \N{MINUS SIGN} {pair.second}",
            signed(pair.difference),
            interval(pair.low, pair.high),
            _p(pair.p),
            ", ".join(pair.no_worse) or UNDEFINED,
        ]
        for pair in result.tests.unknown_rating.sequential
    ]
    outcome = outcome_names(result.medium)["unknown_rating"]
    return Table(f"{outcome}: the verdict's test, which holds at every look", columns, rows)


def pairs_table(result: StudyResults) -> Table:
    columns = [
        _OUTCOME,
        Column("Pair", numeric=False),
        Column("Difference", "The first arm minus the second, averaged over participants."),
        Column("95% interval", "It holds for all pairs of an outcome, if it is read only once."),
        Column("p", "Adjusted for the number of arms. A pair with no interval has a sign test."),
        Column("Pooled p", "With the error of all arms together."),
    ]
    rows = [
        [
            outcome_names(result.medium)[name],
            f"{pair.first} \N{MINUS SIGN} {pair.second}",
            signed(pair.difference),
            interval(pair.low, pair.high),
            _p(pair.p),
            _p(pair.p_pooled),
        ]
        for name, test in result.tests
        for pair in test.pairs
    ]
    return Table("Tukey's test of each pair, for one look", columns, rows)


def _degrees(test: OutcomeTest) -> str:
    return f"{test.df1}, {test.df2}" if test.df2 else UNDEFINED


def _p(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)
