"""A sweep in words and as a table."""

from collections.abc import Sequence

from offchart._base.numerals import number, percent
from offchart._base.words import counted
from offchart._evaluate.records import Recommender, Setting
from offchart._measure.sweep.result import Sweep
from offchart._report.document import Summary
from offchart._report.metrics import metric_table

TITLE = "Sweep of fixes"

PLAIN = "none"


def summary(result: Sweep) -> Summary:
    settings = result.frontier
    first, widest = settings[0], max(settings, key=lambda each: each.evenness or 0)
    finding = (
        f"Of {counted(len(settings), 'setting')} of {first.name}, {widest.fix or 'the plain one'} "
        f"is the most even, at {number(widest.evenness)}"
    )
    if widest is not first:
        finding += f". Against the first, it {gain(first, widest)}"
    rows = [(each.fix or PLAIN, each) for each in settings]
    return Summary([finding + "."], [metric_table("Settings", "Fix", rows)])


def gain(before: Recommender, after: Recommender) -> str:
    """Return "shows 900 items in place of 400, with 1.2% more precision"."""
    text = f"shows {counted(after.covered_items, 'item')} in place of {before.covered_items:,}"
    if before.precision and after.precision is not None:
        change = after.precision / before.precision - 1
        amount = f"{percent(abs(change))} {'more' if change > 0 else 'less'}"
        text += f", with {amount if change else 'the same'} precision"
    return text


def widest_within(plain: Recommender, settings: Sequence[Setting], loss: float) -> Setting | None:
    """Return the most even setting that beats the plain lists and keeps to a loss of precision."""
    if not plain.precision:
        return None
    allowed = [
        each
        for each in settings
        if (each.precision or 0) >= plain.precision * (1 - loss)
        and (each.evenness or 0) > (plain.evenness or 0)
    ]
    return max(allowed, key=lambda each: each.evenness or 0, default=None)
