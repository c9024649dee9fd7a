"""The findings and main tables of a tuning."""

from itertools import groupby

from offchart._base.numerals import UNDEFINED, change, count, number, percent
from offchart._base.words import counted
from offchart._evaluate.records import METRICS, Interval
from offchart._fix.tune.result import Cost, Point, Tuning, aim, within
from offchart._report.document import Column, Highlight, Summary, Table

TITLE = "Tuning"

_COMPARED = "precision", "ndcg", "evenness", "catalog_coverage", "covered_items", "correct_items"


def summary(tuning: Tuning) -> Summary:
    """Return the choice in words, with the best of each family and the lists before and after."""
    if tuning.chosen is None:
        return Summary(_no_choice(tuning), [family_table(tuning)])
    findings = [*_gain(tuning, tuning.chosen), *_cost(tuning), *_batch(tuning, tuning.chosen)]
    tables = [family_table(tuning), before_and_after(tuning, tuning.chosen)]
    return Summary(findings, tables, _highlights(tuning, tuning.chosen))


def aim_name(tuning: Tuning) -> str:
    """Return the name of the evenness that was raised."""
    return f"Evenness by {tuning.by}" if tuning.by else "Evenness"


def budget(tuning: Tuning) -> str:
    """Return "2%"."""
    return f"{tuning.max_loss * 100:.4g}%"


def span(interval: Interval | None) -> str:
    """Return "-3.1% to +0.4%"."""
    return UNDEFINED if interval is None else f"{change(interval.low)} to {change(interval.high)}"


def family_bests(tuning: Tuning) -> dict[str, Point | None]:
    """Return each family's most even setting within the budget, if any is more even than none."""
    return {
        family: max(
            (
                each
                for each in points
                if within(each, tuning.max_loss) and aim(each) > aim(tuning.plain)
            ),
            key=lambda point: (aim(point), point.choosing_change),
            default=None,
        )
        for family, points in groupby(tuning.frontier, lambda point: point.family)
    }


def family_table(tuning: Tuning) -> Table:
    """Return the best of each family, the most even first."""
    choosers = counted(tuning.choosing_users, "user")
    columns = [
        Column("Fix", numeric=False),
        Column(aim_name(tuning), f"{METRICS['evenness'].meaning} Over all test users."),
        Column("Coverage", METRICS["catalog_coverage"].meaning),
        Column(
            "Choosers' precision",
            f"Its change on the {choosers} who chose. It flatters the winner.",
        ),
        Column("Ships as", "A policy is one number for each item. Others need a batch job.", False),
    ]
    bests = family_bests(tuning)
    rows = [
        ["no fix", number(aim(tuning.plain), 4), percent(tuning.plain.catalog_coverage), "", ""]
    ]
    for best in sorted(filter(None, bests.values()), key=aim, reverse=True):
        figures = number(aim(best), 4), percent(best.catalog_coverage), change(best.choosing_change)
        form = "batch only" if best.batch_only else "policy"
        rows.append([best.fix, *figures, f"{form}, chosen" if best == tuning.chosen else form])
    rows += [[f"{name}: none fits", *[UNDEFINED] * 3, ""] for name in bests if not bests[name]]
    return Table(f"The best of each fix within {budget(tuning)}", columns, rows)


def before_and_after(tuning: Tuning, chosen: Point) -> Table:
    """Return the main metrics without and with the chosen fix."""
    columns = [Column(METRICS[key].heading, METRICS[key].meaning) for key in _COMPARED]
    rows = [
        [label, *(METRICS[key].format.write(getattr(point, key)) for key in _COMPARED)]
        for label, point in (("Before", tuning.plain), ("After", chosen))
    ]
    title = f"Before and after, over all {counted(chosen.users, 'test user')}"
    return Table(title, [Column("Lists", numeric=False), *columns], rows)


def _highlights(tuning: Tuning, chosen: Point) -> list[Highlight]:
    plain, cost = tuning.plain, tuning.held_out and tuning.held_out.change
    shown = f"of the catalogue is shown, against {percent(plain.catalog_coverage, 0)} before"
    picked = f"different items rightly listed, against {count(plain.correct_items)} before"
    return [
        Highlight(percent(chosen.catalog_coverage, 0), shown),
        Highlight(count(chosen.correct_items), picked),
        Highlight(change(cost.difference if cost else None), "precision, on held-out users"),
    ]


def _gain(tuning: Tuning, chosen: Point) -> tuple[str, str]:
    plain = tuning.plain
    return (
        f"With a budget of {budget(tuning)} of precision, the lists can show "
        f"{count(chosen.covered_items)} different items instead of {count(plain.covered_items)}.",
        f"The chosen fix is {chosen.fix}. {aim_name(tuning)} rises from {number(aim(plain))} to "
        f"{number(aim(chosen))}.",
    )


def _cost(tuning: Tuning) -> list[str]:
    cost: Cost | None = tuning.held_out
    if cost is None or cost.change is None:
        return ["The users who took no part in the choice had no hits, so the cost is unknown."]
    if cost.change.low >= -tuning.max_loss:
        verdict = f"That is within the budget of {budget(tuning)}."
    elif cost.change.high < -tuning.max_loss:
        verdict = f"That is over the budget of {budget(tuning)}. Tune again with a smaller one."
    elif cost.change.difference >= -tuning.max_loss:
        verdict = f"That is within the budget of {budget(tuning)}, but a larger loss is possible."
    else:
        verdict = f"That is over the budget of {budget(tuning)}, but the excess may be chance."
    return [
        f"On the {counted(cost.users, 'test user')} who took no part in the choice, precision "
        f"changes by {change(cost.change.difference)} (95% interval {span(cost.change)}). {verdict}"
    ]


def _batch(tuning: Tuning, chosen: Point | None) -> list[str]:
    if chosen and chosen.batch_only:
        return [f"This fix is batch only and has no policy. Apply it with --fix {chosen.fix}."]
    best = max(filter(None, family_bests(tuning).values()), key=aim, default=None)
    if best is None or (chosen and aim(best) <= aim(chosen)):
        return []
    return [
        f"{best.fix} reaches {number(aim(best))} within the budget, but it is batch only. "
        "--batch lets tune choose it."
    ]


def _no_choice(tuning: Tuning) -> list[str]:
    others = _batch(tuning, None)
    which = "that ships as a policy " if others else ""
    findings = [
        f"Nothing fits the budget: no fix {which}makes exposure more even for at most "
        f"{budget(tuning)} of precision, so there is no policy."
    ]
    gains = [
        each for each in tuning.frontier if aim(each) > aim(tuning.plain) and not each.batch_only
    ]
    if cheapest := max(gains, key=lambda point: point.choosing_change, default=None):
        loss = percent(-cheapest.choosing_change)
        findings.append(f"The cheapest gain, {cheapest.fix}, costs {loss} on the users who chose.")
    return findings + others
