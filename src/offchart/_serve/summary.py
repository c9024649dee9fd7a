"""A check of a policy in words and tables."""

from offchart._base.numerals import UNDEFINED, number, percent
from offchart._base.words import counted
from offchart._report.document import Brief, Column, Summary, Table
from offchart._serve.result import PolicyCheck, Signal
from offchart._serve.signals import SIGNALS

TITLE = "Policy check"


def summary(result: PolicyCheck) -> Summary:
    if result.drifted:
        brief = Brief(
            "The policy no longer fits these scores.",
            "bad",
            problem="The scores are not like those that it was tuned on, so its cost is unknown.",
            extent=changes(result),
            remedy=result.advice or "",
        )
    else:
        brief = Brief("The policy still fits these scores.", "good")
    finding = f"Checked {result.fix} on the candidates of {counted(result.requests, 'request')}."
    return Summary([finding], [signals_table(result)], brief=brief)


def changes(result: PolicyCheck) -> str:
    """Return a sentence for each of the first two signals that have drifted."""
    drifted = [each for each in result.signals if each.drifted][:2]
    return " ".join(
        f"{SIGNALS[each.name].heading}: {_written(each, each.today)}, where it was "
        f"{_written(each, each.fitted)}."
        for each in drifted
    )


def signals_table(result: PolicyCheck) -> Table:
    """Return every signal, then and now."""
    columns = [
        Column("Signal", numeric=False),
        Column("Fitted on"),
        Column("Today"),
        Column("Allowed", "The range that sampling and a small tolerance explain."),
        Column("Drift", numeric=False),
    ]
    rows = [
        [
            SIGNALS[each.name].heading,
            _written(each, each.fitted),
            _written(each, each.today),
            _range(each),
            "yes" if each.drifted else "no",
        ]
        for each in result.signals
    ]
    marked = [at for at, each in enumerate(result.signals) if each.drifted]
    return Table("The scores, then and now", columns, rows, marked)


def _range(signal: Signal) -> str:
    if signal.high is None:
        return "any"
    start = "up" if signal.low is None else _written(signal, signal.low)
    return f"{start} to {_written(signal, signal.high)}"


def _written(signal: Signal, value: float | None) -> str:
    unit = SIGNALS[signal.name].unit
    if value is None:
        return UNDEFINED
    if unit == "share":
        return percent(min(max(value, 0), 1))
    return (
        number(value, 2)
        if unit == "number"
        else f"{value:,.0f}"
        if value >= 100
        else f"{value:.3g}"
    )
