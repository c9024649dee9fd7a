"""What a sweep found, in words and tables."""

from dataclasses import replace

from offchart._base.words import counted, number, percent
from offchart._evaluate.records import Setting
from offchart._report.document import Brief, Summary
from offchart._report.outcomes import metric_table
from offchart._sweep.result import PLAIN, Sweep


def summary(result: Sweep) -> Summary:
    settings, widest = result.frontier, result.frontier[result.most_even]
    rows = [(each.fix or PLAIN, each) for each in settings]
    table = metric_table("Settings, with the most even marked", "Fix", rows)
    finding = (
        f"{widest.name} was measured under {counted(len(settings), 'setting')}. "
        f"The most even is {_called(widest)}, at {number(widest.evenness)}."
    )
    tables = [replace(table, marked=[result.most_even])]
    return Summary([finding], tables, brief=_brief(result, widest), title="Sweep of fixes")


def _called(setting: Setting) -> str:
    return setting.fix or "the one with no fix"


def _brief(result: Sweep, widest: Setting) -> Brief:
    if result.leak:
        verdict = f'"{widest.name}" has seen the test data, so the costs shown here are not real.'
        return Brief(verdict, "bad", remedy="Train it on the training log alone, and try again.")
    # The plain lists are the reference, or else the setting that is nearest to them.
    base = min(result.frontier, key=lambda s: (s.fix is not None, s.evenness or 0, s.fix or ""))
    if widest.evenness == base.evenness:
        return Brief(f"No setting spreads recommendations more evenly than {_called(base)}.")
    cost = "Without test data, the cost in accuracy is unknown."
    if base.precision is not None and widest.precision is not None:
        cost = (
            f"Precision goes from {percent(base.precision, 2)} to {percent(widest.precision, 2)}."
        )
    return Brief(
        f"The most even setting, {_called(widest)}, shows {counted(widest.covered_items, 'item')}.",
        extent=f"In the lists of the same {counted(base.users, 'user')}, {_called(base)} shows "
        f"{base.covered_items:,}.",
        remedy="The most even setting may cost too much. To find the best one within a budget, "
        "and check it on other users, run offchart tune.",
        cost=cost,
    )
