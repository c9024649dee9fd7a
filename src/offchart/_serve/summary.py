"""A check of a policy in words and tables."""

from offchart._base.words import UNDEFINED, counted, number, percent
from offchart._report.document import Brief, Column, Section, Summary, Table
from offchart._serve.profile import SIGNALS
from offchart._serve.result import PolicyCheck, Signal


def summary(result: PolicyCheck) -> Summary:
    if result.drifted:
        brief = Brief(
            "The policy no longer fits these scores.",
            "bad",
            problem="They are not like those that it was tuned on, so its cost is unknown.",
            extent=changes(result),
            remedy=result.advice or "",
        )
    elif result.requests:
        brief = Brief("The policy still fits these scores.", "good")
    else:
        brief = Brief("There is no request to check yet.")
    finding = f"Checked {result.fix} on the candidates of {counted(result.requests, 'request')}."
    if result.fallbacks:
        finding += f" {counted(result.fallbacks, 'request')} kept the recommender's own order."
    return Summary([finding], [signals_table(result)], brief=brief, title="Policy check")


def sections(result: PolicyCheck) -> list[Section]:
    text = (
        "The check tells whether the scores are still like those that the policy was tuned on. It "
        "needs no test data, and so does not measure accuracy."
    )
    columns = [Column("Signal", numeric=False), Column("Meaning", numeric=False)]
    kinds = (SIGNALS[each.name] for each in result.signals)
    table = Table("Signals", columns, [[kind.heading, kind.meaning] for kind in kinds])
    return [Section("What was compared", [text, signals_table(result), table])]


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
        return "any" if signal.low is None else f"{_written(signal, signal.low)} or more"
    start = "up" if signal.low is None else _written(signal, signal.low)
    return f"{start} to {_written(signal, signal.high)}"


def _written(signal: Signal, value: float | None) -> str:
    unit = SIGNALS[signal.name].unit
    if value is None:
        return UNDEFINED
    if unit == "share":
        return percent(min(max(value, 0), 1))
    if unit == "number":
        return number(value, 2)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
