"""A tuning's first screen, its findings and its main tables."""

from collections.abc import Iterator

from offchart._base.numerals import change, count, number, percent
from offchart._base.words import counted
from offchart._report.document import Brief, Highlight, Summary
from offchart._tune import tables
from offchart._tune.result import Cost, Point, Tuning, Unseen
from offchart._tune.tables import aim_name, before, metric_name, share, span

TITLE = "Tuning"

_TERMS = {
    "frozen serving": "Serving from a fixed table of items, as a batch job or an SQL query does.",
    "live serving": "Serving that counts how often each item has been shown, and adapts to it.",
}
_STANDINGS = {
    "within": "That is within the budget.",
    "probably within": "That is within the budget, though a larger loss is possible.",
    "probably over": "That is over the budget, though the excess may be chance.",
    "over": "That is over the budget. Tune again with a smaller one.",
    None: "",
}


def summary(tuning: Tuning) -> Summary:
    """Return the verdict, the choices in exact terms, and what each budget buys."""
    shown = [*tables.budgets(tuning), *tables.costs(tuning), *tables.segments(tuning)]
    if tuning.chosen and not shown:
        shown = [tables.before_and_after(tuning)]
    return Summary(list(_findings(tuning)), shown, _highlights(tuning), _brief(tuning), _TERMS)


def _brief(tuning: Tuning) -> Brief | None:
    plain = before(tuning)
    budget = f"{share(tuning.max_loss)} of {metric_name(tuning.metric)}"
    problem = (
        f"{percent(1 - plain.catalog_coverage)} of the catalogue is on none of today's lists for "
        f"{counted(plain.users, 'test user')}."
    )
    match tuning.verdict, tuning.unseen or tuning.live_unseen:
        case None, _:
            return None
        case "leak", _:
            remedy = "Train it on the training log alone, export again, and tune again."
            return Brief(
                "Do not ship yet: the export may have seen the test data.",
                "bad",
                "Its accuracy is not that of a model that never saw the test data, so no "
                "cost that is measured here can be trusted.",
                remedy=remedy,
            )
        case "too few users", _:
            remedy = (
                f"Test on about {_roughly(tuning.users_needed or 0)} users, allow a larger loss, "
                "or ask for less confidence."
            )
            return Brief(
                f"Too few test users to show that a fix costs under {budget}.",
                "caution",
                problem,
                remedy=remedy,
            )
        case _, None:
            remedy = "Allow a larger loss: the table of budgets shows what that buys."
            return Brief(f"Nothing fits the budget of {budget}.", "caution", problem, remedy=remedy)
        case verdict, Unseen() as found:
            opening = (
                "Run it as a batch job" if verdict == "batch only" else "Ship it to an A/B test"
            )
            doubted = found.standing in ("probably over", "over") or any(
                x.over for x in found.segments
            )
            return Brief(
                f"{'Test with care' if doubted else opening}: {count(found.covered_items)} items "
                f"get shown instead of {count(plain.covered_items)}.",
                "caution" if doubted else "good",
                problem,
                _extent(tuning, found),
                _remedy(tuning, found),
                _cost(tuning, found),
            )
    return None


def _extent(tuning: Tuning, found: Unseen) -> str:
    text = f"With the fix, those lists show {percent(found.catalog_coverage)} of the catalogue."
    live = tuning.live_unseen
    if live and live.covered_items > found.covered_items:
        text += f" With live serving they show {percent(live.catalog_coverage)}."
    return text


def _remedy(tuning: Tuning, found: Unseen) -> str:
    if tuning.verdict == "batch only":
        return "Re-rank the lists in a batch job. This fix has no policy to serve."
    how = "" if tuning.chosen else " Only live serving was shown to hold the budget."
    text = f"Put the policy after the model, which needs no retraining.{how}"
    if found.ab_test_users:
        users = _roughly(found.ab_test_users)
        text += f" An A/B test needs about {users} users on each side to confirm the budget."
    return text


def _cost(tuning: Tuning, found: Unseen) -> str:
    cost = found.costs[0]
    if cost.change is None:
        return ""
    text = (
        f"For users who took no part in the choice, {metric_name(cost.metric)} changes by "
        f"{change(cost.change.difference)}, against a budget of {share(tuning.max_loss)}. "
        f"{_STANDINGS[found.standing]}"
    )
    for each in [each for each in found.segments if each.over and each.change][:2]:
        lost = percent(-each.change.difference if each.change else None)
        text += f" {tables.segment_name(each)} lose {lost}."
    return text


def _findings(tuning: Tuning) -> Iterator[str]:
    if tuning.verdict is None:
        yield from _stored_by_first_release(tuning)
        return
    if tuning.chosen and tuning.unseen:
        serving = "a batch job" if tuning.chosen.batch_only else "frozen serving"
        yield _choice(tuning, serving, tuning.chosen, tuning.unseen)
    if tuning.live and tuning.live_unseen and tuning.live != tuning.chosen:
        yield _choice(tuning, "live serving", tuning.live, tuning.live_unseen)
    if not (tuning.chosen or tuning.live):
        yield (
            f"Nothing fits the budget: no fix was shown, with {share(tuning.confidence)} "
            f"confidence, to be more even for at most {share(tuning.max_loss)} of "
            f"{metric_name(tuning.metric)}. So there is no policy."
        )
    if tuning.quota_change is not None:
        yield (
            f"The quotas alone change {metric_name(tuning.metric)} by "
            f"{change(tuning.quota_change)}. That counts toward the budget."
        )
    if tuning.better_in_batch:
        yield (
            f"{tuning.better_in_batch} is more even within the budget, but it is batch only. "
            "--batch lets tune choose it."
        )


def _choice(tuning: Tuning, serving: str, point: Point, found: Unseen) -> str:
    return (
        f"For {serving}, the choice is {point.fix}. {aim_name(tuning)} rises from "
        f"{number(before(tuning).evenness)} to {number(found.evenness)}. "
        f"{_held_out(found.costs[0])}"
    )


def _held_out(cost: Cost) -> str:
    if cost.change is None:
        return "The users who took no part in the choice had no hits, so the cost is unknown."
    return (
        f"On {counted(cost.users, 'test user')}, who took no part in the choice that served them, "
        f"{metric_name(cost.metric)} changes by {change(cost.change.difference)} (95% interval "
        f"{span(cost.change.low, cost.change.high)})."
    )


def _stored_by_first_release(tuning: Tuning) -> Iterator[str]:
    """Such a result holds no verdict, and no figures from cross-fitting."""
    budget = f"budget of {share(tuning.max_loss)} of precision"
    if tuning.chosen is None or tuning.held_out is None:
        yield f"Nothing fits the {budget}, so there is no policy."
        return
    yield (
        f"With a {budget}, the lists can show {count(tuning.chosen.covered_items)} different "
        f"items instead of {count(tuning.plain.covered_items)}."
    )
    yield f"The chosen fix is {tuning.chosen.fix}. {_held_out(tuning.held_out)}"


def _highlights(tuning: Tuning) -> list[Highlight]:
    found = tuning.unseen or tuning.live_unseen
    if found is None or tuning.verdict == "leak":
        return []
    cost, today = found.costs[0], percent(before(tuning).catalog_coverage, 0)
    return [
        Highlight(
            percent(found.catalog_coverage, 0),
            f"of the catalogue is shown, against {today} before",
        ),
        Highlight(
            change(cost.change.difference if cost.change else None),
            f"{metric_name(cost.metric)}, for users who took no part in the choice",
        ),
        Highlight(
            share(tuning.confidence), f"confidence that the loss is under {share(tuning.max_loss)}"
        ),
    ]


def _roughly(users: int) -> str:
    """Round to two digits, since no such estimate is more exact."""
    return count(float(f"{users:.2g}"))
