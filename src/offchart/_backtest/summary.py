"""A backtest in words and as tables."""

from offchart._backtest.result import Age, Backtest
from offchart._base.words import UNDEFINED, change, count, counted, number, percent
from offchart._evaluate.metrics import METRICS
from offchart._launch.result import launch_finding
from offchart._report.document import Brief, Column, Highlight, Summary, Table, Tone
from offchart._run.summary import metric_name, span, times

_VERDICTS: dict[str, tuple[str, Tone]] = {
    "held": ("The budget held in the {every}s with a fix, taken together.", "good"),
    "probably held": (
        "The budget probably held, but there are too few users or {every}s to be sure.",
        "caution",
    ),
    "probably broken": ("The budget was probably broken in the {every}s with a fix.", "bad"),
    "broken": ("The budget was broken in the {every}s with a fix.", "bad"),
    "no policy": ("No fix could be shown to keep to the budget.", "neutral"),
}
_LEAK = "An export seems to have seen the future, so do not rely on this backtest."
_INTERVAL = Column("95% interval", "Where the true change plausibly lies.")


def summary(result: Backtest) -> Summary:
    """Return the first screen of a backtest."""
    fixed, metric = [fold for fold in result.folds if fold.fix], metric_name(result.metric)
    held_out = f", with a holdout of {percent(result.holdout, 0)}" * bool(result.holdout)
    findings = [
        f"For a loss of at most {percent(result.max_loss)} of {metric}, at "
        f"{percent(result.confidence, 0)} confidence, a fix was served for {result.model} on "
        f"{len(fixed)} of {counted(len(result.folds), 'date')}. Serving was "
        f"{'live' if result.live else 'frozen'}{held_out}.",
        *[launch_finding(result.launches)] * bool(result.launches),
    ]
    tables, highlights = [fold_table(result)], []
    if result.ages:
        fresh, subject = result.ages[0], f"The {result.every}s with a fix"
        within = f"{sum(bool(fold.held) for fold in fixed)} of {len(fixed)}"
        tables.append(age_table(result))
        highlights = [
            Highlight(change(fresh.change), f"in {metric}", subject),
            Highlight(times(fresh.evenness_ratio), "the evenness of plain lists", subject),
            Highlight(within, "were within the budget", subject),
        ]
    return Summary(findings, tables, highlights, _brief(result), title="Backtest")


def fold_table(result: Backtest) -> Table:
    """Return a row for each date."""
    columns = (
        Column("Date", numeric=False),
        Column("Fix", "What was chosen from the rows before the date.", numeric=False),
        Column("Users", "Those who came back in the period and got a list."),
        Column("Evenness", "Of plain lists, and as served. Higher is more even."),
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
            span(fold.low, fold.high) if fold.fix else UNDEFINED,
            UNDEFINED if fold.held is None else "yes" if fold.held else "no",
        ]
        for fold in result.folds
    ]
    return Table(f"Each date's policy, in the {result.every} after it", columns, rows)


def age_table(result: Backtest) -> Table:
    """Return a row for each age of a policy."""
    columns = (
        Column("Age", "The time since a policy was chosen.", numeric=False),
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
            span(each.low, each.high),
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
    likely = "" if fresh.low is None else f", probably from {span(fresh.low, fresh.high)}"
    over = sum(fold.held is False for fold in result.folds)
    return Brief(
        verdict,
        tone,
        problem=f"The loss was over the budget of {percent(result.max_loss)} in {over} of the "
        f"{counted(fresh.policies, result.every)} that had a fix. One {result.every} alone is a "
        "noisy measure.",
        extent=f"Together, {metric_name(result.metric)} changed by {change(fresh.change)}"
        f"{likely}. Exposure was {fresh.evenness_ratio:.2f} times as even.",
        remedy=_advice(result),
    )


def _advice(result: Backtest) -> str:
    if result.refit_every is None:
        return "Backtest a smaller budget or a shorter period, and ship only with a large holdout."
    lasted = counted(result.refit_every, result.every)
    advice = f"Schedule offchart run with these settings, at least once a {result.every}."
    if result.goes_stale:
        return f"{advice} A policy that was left in place went stale after {lasted}."
    return f"{advice} A policy that was left in place stayed good for the {lasted} tested."


def _change_column(result: Backtest) -> Column:
    return Column(METRICS[result.metric].heading, "The relative change against no fix.")
