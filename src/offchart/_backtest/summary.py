"""A backtest in words and as tables."""

from offchart._backtest.result import Age, Backtest, Fold
from offchart._base.numerals import UNDEFINED, change, count, number, percent
from offchart._base.words import counted
from offchart._evaluate.records import METRICS
from offchart._report.document import Brief, Column, Highlight, Summary, Table, Tone

TITLE = "Backtest"

_VERDICTS: dict[str, tuple[str, Tone]] = {
    "held": ("The budget held in the {every} after each tuning, taken together.", "good"),
    "probably held": (
        "The budget probably held, but there are too few users to be sure.",
        "caution",
    ),
    "probably broken": ("The budget was probably broken in the {every}s after tuning.", "bad"),
    "broken": ("The budget was broken in the {every}s after tuning.", "bad"),
    "no policy": ("No fix could be shown to keep to the budget.", "neutral"),
}
_LEAK = "An export seems to have seen the future, so do not rely on this backtest."
_INTERVAL = Column("95% interval", "Over users. It leaves out how periods differ.")


def summary(result: Backtest) -> Summary:
    fixed = [fold for fold in result.folds if fold.fix]
    findings = [
        f"Tuning for a loss of at most {percent(result.max_loss)} of {metric_name(result)}, at "
        f"{percent(result.confidence, 0)} confidence, chose a fix for {result.model} on "
        f"{len(fixed)} of {counted(len(result.folds), 'date')}. On any other, the plain lists were "
        f"served. Serving was {'live' if result.live else 'frozen'}."
    ]
    if not result.ages:
        return Summary(findings, [fold_table(result)], brief=_brief(result))
    fresh = result.ages[0]
    highlights = [
        Highlight(change(fresh.change), f"{metric_name(result)} under fresh policies"),
        Highlight(f"{fresh.evenness_ratio:.2f}\N{MULTIPLICATION SIGN}", "the evenness of no fix"),
        Highlight(
            f"{sum(bool(fold.held) for fold in fixed)} of {len(fixed)}",
            f"{result.every}s with a fix were within the budget",
        ),
    ]
    return Summary(findings, [fold_table(result), age_table(result)], highlights, _brief(result))


def metric_name(result: Backtest) -> str:
    """Return the metric of the budget as it stands within a sentence."""
    heading = METRICS[result.metric].heading
    return heading[0].lower() + heading[1:]


def fold_table(result: Backtest) -> Table:
    """Return a row for each date."""
    columns = (
        Column("Date", numeric=False),
        Column("Fix", "What tuning chose from the rows before the date.", numeric=False),
        Column("Users", "Those who came back in the period and got a list."),
        Column("Evenness", "With no fix, and under the policy. Higher is more even."),
        _change_column(result),
        _INTERVAL,
        Column("In budget", "Whether the change is within the budget.", numeric=False),
    )
    rows = [
        [
            fold.at,
            fold.fix or "none",
            count(fold.users),
            f"{number(fold.evenness.before)} to {number(fold.evenness.after)}",
            change(fold.change),
            _interval(fold) if fold.fix else UNDEFINED,
            UNDEFINED if fold.held is None else "yes" if fold.held else "no",
        ]
        for fold in result.folds
    ]
    return Table(f"Each date's policy, in the {result.every} after it", columns, rows)


def age_table(result: Backtest) -> Table:
    """Return a row for each age of a policy."""
    columns = (
        Column("Age", "The time since a policy was tuned.", numeric=False),
        Column("Policies", "How many were served at this age."),
        _change_column(result),
        _INTERVAL,
        Column("Evenness ratio", "Evenness under a policy over that with no fix."),
        Column("Gain kept", "The share of their first gain in evenness that the policies keep."),
    )
    rows = [
        [
            age_name(each, result),
            count(each.policies),
            change(each.change),
            _interval(each),
            number(each.evenness_ratio, 2),
            percent(each.gain_kept, 0),
        ]
        for each in result.ages
    ]
    return Table("The same policies, left in place", columns, rows)


def age_name(age: Age, result: Backtest) -> str:
    """Return "fresh" or "2 months"."""
    return counted(age.age, result.every) if age.age else "fresh"


def _brief(result: Backtest) -> Brief:
    if result.leak:
        return Brief(_LEAK, "bad", remedy="Read the notes, and make the exports again.")
    verdict, tone = _VERDICTS[result.verdict]
    verdict = verdict.format(every=result.every)
    if result.verdict == "no policy":
        return Brief(
            verdict,
            tone,
            problem=f"On none of {counted(len(result.folds), 'date')} did the past show a fix to "
            "be both safe and more even.",
            remedy="Allow a larger loss or a lower confidence, or use a log with more users.",
        )
    fresh = result.ages[0]
    over = sum(fold.held is False for fold in result.folds)
    return Brief(
        verdict,
        tone,
        problem=f"The loss was over the budget of {percent(result.max_loss)} in {over} of the "
        f"{counted(fresh.policies, result.every)} that had a fix. One {result.every} alone is a "
        "noisy measure.",
        extent=f"Together, {metric_name(result)} changed by {change(fresh.change)}, probably from "
        f"{_interval(fresh)}. Exposure was {fresh.evenness_ratio:.2f} times as even.",
        remedy=_advice(result),
    )


def _advice(result: Backtest) -> str:
    if result.refit_every is None:
        return (
            "Even fresh policies fell short. Backtest a smaller budget or a shorter period, and "
            "ship only behind a live test."
        )
    span = counted(result.refit_every, result.every)
    each = result.every if result.refit_every == 1 else span
    if result.goes_stale:
        return (
            f"Refit every {each}. Older policies went over the budget or lost much of their gain."
        )
    return f"Refit every {each}. Policies stayed good for the {span} that could be tested."


def _change_column(result: Backtest) -> Column:
    return Column(METRICS[result.metric].heading, "The relative change against no fix.")


def _interval(found: Fold | Age) -> str:
    return UNDEFINED if found.low is None else f"{change(found.low)} to {change(found.high)}"
