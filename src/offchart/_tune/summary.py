"""A tuning's first screen, its findings and its main tables."""

from collections.abc import Iterator

from offchart._base.words import change, count, counted, number, percent
from offchart._evaluate.sizing import sizing_advice
from offchart._network.summary import before_and_after_findings
from offchart._report.document import Brief, Highlight, Summary
from offchart._tune import tables
from offchart._tune.result import Point, Tuning, Unseen
from offchart._tune.tables import aim_name, metric_name, share, span

_TERMS = {
    "frozen serving": "Serving from a fixed table of items, as a batch job or an SQL query does.",
    "live serving": "Serving that counts how often each item has been shown, and adapts to it.",
}
_STANDINGS = {
    "within": "That is within the budget.",
    "probably within": "That is within the budget, though a larger loss is possible.",
    "probably over": "That is over the budget.",
    "over": "That is clearly over the budget.",
    None: "",
}
# With fewer times as many items shown, the headline gives the rise in evenness.
_WORTH_NAMING = 1.15
_WAYS = {
    "frozen": "frozen serving",
    "live": "live serving",
    "batch": "a batch job",
    "graph": "the fixed graph",
}
_REMEDIES = {
    "frozen": "Put the policy after the model, with frozen serving. It needs no retraining.",
    "live": "Put the policy after the model, with live serving: only that holds the budget.",
    "batch": "Re-rank the lists in a batch job. This fix has no policy to serve.",
    "graph": "Write the fixed graph with offchart recommend --network, and serve it as it is.",
}


def summary(tuning: Tuning) -> Summary:
    """Return the verdict, the choices in exact terms, and what each budget buys."""
    shown = [*tables.budgets(tuning), *tables.costs(tuning), *tables.segments(tuning)]
    findings, brief = list(_findings(tuning)), _brief(tuning)
    return Summary(findings, shown, _highlights(tuning), brief, _TERMS, title="Tuning")


def _way(tuning: Tuning) -> str:
    return "graph" if tuning.networks else tuning.serving or "frozen"


def _advised(tuning: Tuning) -> tuple[Point, Unseen] | None:
    """Return the figures of the way of serving that is advised."""
    is_live = tuning.serving == "live"
    point, found = (tuning.live, tuning.live_unseen) if is_live else (tuning.chosen, tuning.unseen)
    return (point, found) if point and found else None


def _brief(tuning: Tuning) -> Brief:
    plain, advised = tuning.plain, _advised(tuning)
    budget = f"{share(tuning.max_loss)} of {metric_name(tuning.metric)}"
    problem = (
        f"Today's {'pages, as seen by' if tuning.networks else 'lists for'} "
        f"{counted(plain.users, 'test user')}{',' * bool(tuning.networks)} show "
        f"{counted(plain.covered_items, 'item')}, {percent(plain.catalog_coverage)} of the "
        "catalogue."
    )
    if tuning.verdict == "leak":
        return Brief(
            "Do not ship: the export seems to have seen the test data.",
            "bad",
            " ".join([*tuning.leaks, "No cost that is measured here can be trusted."]),
            remedy="Train the model on the training log alone, export again, and tune again.",
        )
    if tuning.verdict == "too few users":
        remedy = (
            f"Test on about {count(float(f'{tuning.users_needed or 0:.2g}'))} users, allow a "
            "larger loss, or ask for less confidence."
        )
        verdict = f"Too few test users to show that a fix costs under {budget}."
        return Brief(verdict, "caution", problem, remedy=remedy)
    if advised is None or tuning.serving is None:
        remedy = "Allow a larger loss: the table of budgets shows what that buys."
        return Brief(f"Nothing fits the budget of {budget}.", "caution", problem, remedy=remedy)
    point, found = advised
    if found.standing in ("probably over", "over") or any(each.over for each in found.segments):
        return Brief(
            "Do not ship: users who had no part in the choice lost more than they may.",
            "bad",
            problem,
            remedy="Tune again with more test users, or with more confidence.",
            cost=_cost(tuning, found),
        )
    opening = "Run it as a batch job" if tuning.serving == "batch" else "Ship it to an A/B test"
    times = found.covered_items / max(tuning.plain_unseen.covered_items, 1)
    gain = f"{times:.1f} times as many items get shown"
    if times < _WORTH_NAMING:
        evener = found.evenness / (tuning.plain_unseen.evenness or 1) - 1
        gain = f"{aim_name(tuning).lower()} rises by {percent(evener, 0)}"
    extent = (
        f"For {counted(found.users, 'user')} that it was not fitted on, the fix shows "
        f"{count(found.covered_items)} items in place of "
        f"{count(tuning.plain_unseen.covered_items)}. Fitted on all test users, it shows them "
        f"{count(point.covered_items)}."
    )
    remedy = _REMEDIES[_way(tuning)]
    if found.ab_test_users:
        remedy += f" {sizing_advice(found.ab_test_users, tuning.max_loss, tuning.data.users)}"
    return Brief(f"{opening}: {gain}.", "good", problem, extent, remedy, _cost(tuning, found))


def _cost(tuning: Tuning, found: Unseen) -> str:
    cost = found.costs[0]
    if cost.change is None:
        return ""
    text = (
        f"For users who took no part in the choice, {metric_name(cost.metric)} changes by "
        f"{change(cost.change.difference)}, against a budget of {share(tuning.max_loss)}. "
        f"{_STANDINGS[found.standing]}"
    )
    for each in [each for each in found.segments if each.over][:2]:
        lost = percent(-each.change.difference if each.change else None)
        text += f" {tables.segment_name(each)} lose {lost}."
    if tuning.value_cap:
        text += f" One user's value is capped at {number(tuning.value_cap)}."
    return f"{text} It is for {_period(tuning)}, and no promise for later months."


def _period(tuning: Tuning) -> str:
    if tuning.tested_from is None:
        return "the period of the test data"
    return f"the period from {tuning.tested_from} to {tuning.tested_to}"


def _findings(tuning: Tuning) -> Iterator[str]:
    if tuning.chosen and tuning.unseen:
        yield _choice(tuning, _way(tuning), tuning.chosen, tuning.unseen)
    if tuning.live and tuning.live_unseen and tuning.live != tuning.chosen:
        yield _choice(tuning, "live", tuning.live, tuning.live_unseen)
    if not (tuning.chosen or tuning.live):
        yield (
            f"No fix was shown, with {share(tuning.confidence)} confidence, to be more even for at "
            f"most {share(tuning.max_loss)} of {metric_name(tuning.metric)}. So there is no policy."
        )
    if len(tuning.networks) == 2:
        yield from before_and_after_findings(*tuning.networks)
    if tuning.quota_change is not None:
        yield (
            f"The quotas alone change {metric_name(tuning.metric)} by "
            f"{change(tuning.quota_change)}. That counts toward the budget."
        )
    if tuning.launch_change is not None:
        yield tables.launch_cost(tuning)
    if tuning.better_in_batch:
        yield (
            f"{tuning.better_in_batch} is more even within the budget, but it is batch only. "
            "--batch lets tune choose it."
        )


def _choice(tuning: Tuning, serving: str, point: Point, found: Unseen) -> str:
    cost = found.costs[0]
    text = (
        f"For {_WAYS[serving]}, the choice is {point.fix}. For users that it was not fitted on, "
        f"{aim_name(tuning).lower()} rises from {number(tuning.plain_unseen.evenness)} to "
        f"{number(found.evenness)}"
    )
    if cost.change is None:
        return f"{text}. They had no hits, so the cost is unknown."
    return (
        f"{text}, and {metric_name(cost.metric)} changes by {change(cost.change.difference)} "
        f"(95% interval {span(cost.change.low, cost.change.high)})."
    )


def _highlights(tuning: Tuning) -> list[Highlight]:
    advised = _advised(tuning)
    if advised is None or tuning.serving is None or tuning.verdict == "leak":
        return []
    (point, found), subject = advised, _WAYS[_way(tuning)].capitalize()
    cost, today = found.costs[0], count(tuning.plain.covered_items)
    highlights = [
        Highlight(count(point.covered_items), f"items are shown, against {today} today", subject),
        Highlight(
            change(cost.change.difference if cost.change else None),
            f"{metric_name(cost.metric)}, for users who took no part in the choice",
            subject,
        ),
    ]
    if found.standing in ("within", "probably within") and tuning.confidence > 0.5:
        label = f"confidence that the loss is under {share(tuning.max_loss)} in the test period"
        highlights.append(Highlight(share(tuning.confidence), label, subject))
    return highlights
