"""A tuning's tables. A function that returns a list returns none where there are no figures."""

from collections.abc import Sequence

from offchart._base.words import UNDEFINED, change, count, counted, number
from offchart._evaluate.metrics import METRICS
from offchart._report.document import Column, Table
from offchart._report.outcomes import metric_table
from offchart._tune.result import BudgetOffer, Cost, Mover, Segment, Tuning, Unseen
from offchart._tune.segments import HISTORY, TASTE

_COMPARED = "precision", "ndcg", "evenness", "catalog_coverage", "covered_items", "correct_items"
_HELD_OUT = "The change for users who took no part in the choice, with its 95% interval."
_SERVING = "Frozen serving uses a fixed table. Live serving adapts to what it has already shown."
_SEGMENTS = (
    "Niche users are the fifth with the least popular tastes, and mainstream users the fifth with "
    "the most. Light users are the fifth with the shortest history, and heavy users the fifth with "
    "the longest. New users have none. A row is bold if it clearly loses more than a segment may."
)


def aim_name(tuning: Tuning) -> str:
    """Return the name of the evenness that was raised."""
    return f"Evenness by {tuning.by}" if tuning.by else "Evenness"


def metric_name(metric: str) -> str:
    """Return a metric's name in the middle of a sentence."""
    heading = METRICS[metric].heading
    return heading[0].lower() + heading[1:]


def segment_name(segment: Segment) -> str:
    """Return "Light users", or "Users with country DE"."""
    if segment.by in (TASTE, HISTORY):
        return f"{segment.group.capitalize()} users"
    return f"Users with {segment.by} {segment.group}"


def share(fraction: float) -> str:
    """Return "2%"."""
    return f"{fraction * 100:.4g}%"


def span(low: float | None, high: float | None) -> str:
    """Return "-3.1% to +0.4%"."""
    return UNDEFINED if low is None else f"{change(low)} to {change(high)}"


def launch_cost(tuning: Tuning) -> str:
    """Return the sentence on what the slots of new items cost."""
    return (
        f"The slots of new items alone change {metric_name(tuning.metric)} by "
        f"{change(tuning.launch_change)}. That counts toward the budget."
    )


def servings(tuning: Tuning) -> dict[str, Unseen]:
    """Return what each way of serving does for unseen users, by its name."""
    frozen = "Batch" if tuning.chosen and tuning.chosen.batch_only else "Frozen"
    frozen = "Fixed graph" if tuning.networks else frozen
    live = tuning.live_unseen if tuning.live != tuning.chosen else None
    return {name: each for name, each in ((frozen, tuning.unseen), ("Live", live)) if each}


def own_segments(tuning: Tuning, found: Unseen) -> list[Segment]:
    """Return the segments' costs in the budget's metric."""
    return [each for each in found.segments if each.metric == tuning.metric]


def budgets(tuning: Tuning) -> list[Table]:
    """Return what each budget buys."""
    users = counted(tuning.plain_unseen.users, "test user")
    columns = [
        Column("Budget", "The loss that is allowed. The one that was asked for is in bold.", False),
        Column("Serving", _SERVING, numeric=False),
        Column(
            f"Items shown to {users}",
            f"To {users}, which is half of them, by a fit on the other half.",
        ),
        Column(aim_name(tuning), METRICS["evenness"].meaning),
        Column(METRICS[tuning.metric].heading, _HELD_OUT),
        Column("95% interval"),
    ]
    plain = tuning.plain_unseen
    rows, marked = (
        [["no fix", "as today", count(plain.covered_items), number(plain.evenness), "", ""]],
        [],
    )
    for offers in tuning.budgets:
        ways = (
            {"a fixed graph": offers}
            if tuning.networks
            else {"frozen": offers, "live": offers.live}
        )
        for serving, offer in ways.items():
            marked += [len(rows)] * (offer.max_loss == tuning.max_loss)
            rows.append([share(offer.max_loss), serving, *_offer(offer)])
    return (
        [Table(f"Budgets in {metric_name(tuning.metric)}", columns, rows, marked)]
        if tuning.budgets
        else []
    )


def costs(tuning: Tuning) -> list[Table]:
    """Return the change in every metric of accuracy."""
    found = servings(tuning)
    rows = [
        [METRICS[each[0].metric].heading, _before(each[0]), *map(_change, each)]
        for each in zip(*(serving.costs for serving in found.values()), strict=True)
    ]
    columns = [Column("Metric", numeric=False), Column("Before")]
    columns += [Column(name, _HELD_OUT) for name in found]
    return (
        [Table("The cost to users who took no part in the choice", columns, rows)] if rows else []
    )


def segments(tuning: Tuning) -> list[Table]:
    """Return the change in the budget's metric for each kind of user."""
    found = servings(tuning)
    kinds = list(zip(*(own_segments(tuning, serving) for serving in found.values()), strict=True))
    rows = [
        [segment_name(each[0]), count(each[0].users), _before(each[0])]
        + [
            "too few to judge" if segment.too_small and not segment.over else _change(segment)
            for segment in each
        ]
        for each in kinds
    ]
    columns = [Column("Segment", _SEGMENTS, numeric=False), Column("Users"), Column("Before")]
    columns += [Column(name, _HELD_OUT) for name in found]
    over = [at for at, each in enumerate(kinds) if any(segment.over for segment in each)]
    return (
        [Table(f"Who pays, in {metric_name(tuning.metric)}", columns, rows, over)] if rows else []
    )


def families(tuning: Tuning) -> list[Table]:
    """Return the best setting of each family, the most even first."""
    columns = [
        Column("Fix", numeric=False),
        Column("Serving", numeric=False),
        Column(aim_name(tuning), METRICS["evenness"].meaning),
        Column(
            METRICS[tuning.metric].heading,
            "Its change for the users who chose. It flatters the winner.",
        ),
    ]
    bests = sorted((each for each in tuning.tried if each.best), key=lambda each: -each.evenness)
    rows = [[each.fix, each.serving, number(each.evenness), change(each.change)] for each in bests]
    title = f"The best of each fix within {share(tuning.max_loss)}"
    return [Table(title, columns, rows)] if rows else []


def before_and_after(tuning: Tuning) -> Table:
    """Return the main metrics without and with the choices, fitted on all test users."""
    points = {"Before": tuning.plain, "After": tuning.chosen}
    points |= {"After, live": tuning.live} if tuning.live != tuning.chosen else {}
    title = f"On the {counted(tuning.plain.users, 'test user')} that it was fitted on"
    return metric_table(title, "Lists", [(name, x) for name, x in points.items() if x], _COMPARED)


def movers(title: str, items: Sequence[Mover]) -> Table:
    """Return some items with their lists before and after."""
    columns = [
        Column("Item", numeric=False),
        *map(Column, ("Users", "Lists before", "Lists after")),
    ]
    rows = [[each.name, *map(count, (each.listeners, each.before, each.after))] for each in items]
    return Table(title, columns, rows)


def _offer(offer: BudgetOffer) -> list[str]:
    if offer.fix is None:
        return ["nothing fits", "", "", ""]
    figures = count(offer.unseen.covered_items), number(offer.unseen.evenness), change(offer.change)
    return [*figures, span(offer.low, offer.high)]


def _before(cost: Cost) -> str:
    return METRICS[cost.metric].format.write(cost.before)


def _change(cost: Cost) -> str:
    if cost.change is None:
        return UNDEFINED
    return f"{change(cost.change.difference)} ({span(cost.change.low, cost.change.high)})"
