"""A study's verdict and tables."""

from offchart._base.numerals import UNDEFINED, count, interval, number, percent, signed
from offchart._base.words import counted
from offchart._prove.study.result import Comparison, StudyResults
from offchart._report.document import Column, Summary, Table

TITLE = "Listening study"

OUTCOMES = {
    "unknown_rating": "Rating of unknown songs",
    "unknown_share": "Share of unknown songs",
    "familiar_rating": "Rating of familiar songs",
}
FAMILIARITIES = {"song": "Artist and title", "artist": "Artist only", "unknown": "Unknown"}

_OUTCOME = Column("Outcome", numeric=False)


def summary(result: StudyResults) -> Summary:
    """Return the verdict, the paper's Table 4 and the tests."""
    findings = result.verdict.splitlines()
    size = (
        f"{counted(result.participants, 'participant')} gave {counted(result.answers, 'answer')}."
    )
    tables = [cases_table(result), anova_table(result), pairs_table(result)]
    return Summary([*findings, size], [each for each in tables if each.rows])


def cases_table(result: StudyResults) -> Table:
    columns = [
        Column("Arm", numeric=False),
        Column("Known", "What the listener recalled.", numeric=False),
        Column("Answers", "A clip that two arms proposed counts for both."),
        Column("Share", "Of the arm's answers."),
        Column("Rating", "The mean over answers. Higher is better liked."),
        Column("SD", "The standard deviation of those ratings."),
    ]
    rows = [
        [
            case.arm,
            FAMILIARITIES[case.familiarity],
            count(case.answers),
            percent(case.share),
            number(case.mean_rating, 2),
            number(case.sd_rating, 2),
        ]
        for case in result.cases
    ]
    return Table("What listeners knew, and how they rated it", columns, rows)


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
            OUTCOMES[name],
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


def pairs_table(result: StudyResults) -> Table:
    columns = [
        _OUTCOME,
        Column("Pair", numeric=False),
        Column("Difference", "The first arm minus the second, averaged over participants."),
        Column("95% interval", "It holds for all pairs of an outcome at once."),
        Column("p", "Adjusted for the number of arms."),
        Column("No worse", f"Shown to lose less than {result.margin:g} points.", numeric=False),
    ]
    rows = [
        [
            OUTCOMES[name],
            f"{pair.first} \N{MINUS SIGN} {pair.second}",
            signed(pair.difference),
            interval(pair.low, pair.high),
            _p(pair.p),
            ", ".join(pair.no_worse) or UNDEFINED,
        ]
        for name, test in result.tests
        for pair in test.pairs
    ]
    return Table("Tukey's test of each pair", columns, rows)


def _degrees(test: Comparison) -> str:
    return f"{test.df1}, {test.df2}" if test.df2 else UNDEFINED


def _p(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)
