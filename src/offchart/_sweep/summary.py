"""A sweep in words and as a table."""

from dataclasses import replace

from offchart._base.numerals import number, percent
from offchart._base.words import counted
from offchart._evaluate.records import Recommender, Setting
from offchart._report.document import Brief, Summary
from offchart._report.metrics import metric_table
from offchart._sweep.result import PLAIN, Sweep

TITLE = "Sweep of fixes"


def summary(result: Sweep) -> Summary:
    settings, first = result.frontier, result.frontier[0]
    rows = [(each.fix or PLAIN, each) for each in settings]
    table = metric_table("Settings", "Fix", rows)
    measured = f"{first.name} was measured under {counted(len(settings), 'setting')}."
    if result.most_even is None:
        return Summary([measured], [table])
    widest = settings[result.most_even]
    finding = f"The most even is {widest.fix or 'the plain one'}, at {number(widest.evenness)}."
    table = replace(table, title="Settings, with the most even marked", marked=[result.most_even])
    return Summary([f"{measured} {finding}"], [table], brief=_brief(first, widest))


def _brief(first: Setting, widest: Setting) -> Brief:
    if widest is first:
        return Brief("No setting spreads recommendations more evenly than the first.")
    return Brief(
        f"The most even setting shows {counted(widest.covered_items, 'item')}, against "
        f"{first.covered_items:,} for the first.",
        extent=f"In the lists of {counted(first.users, 'user')}, it {gain(first, widest)}.",
        remedy="The most even setting may cost too much. To find the best one within a budget, "
        "and check it on other users, run offchart tune.",
        cost="Without test data, the cost in accuracy is unknown." * (first.precision is None),
    )


def gain(before: Recommender, after: Recommender) -> str:
    """Return "shows 900 items in place of 400, with 1.2% more precision"."""
    text = f"shows {counted(after.covered_items, 'item')} in place of {before.covered_items:,}"
    if before.precision and after.precision is not None:
        change = after.precision / before.precision - 1
        amount = f"{percent(abs(change))} {'more' if change > 0 else 'less'}"
        text += f", with {amount if change else 'the same'} precision"
    return text
