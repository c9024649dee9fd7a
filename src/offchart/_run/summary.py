"""The ledger in words and as a table."""

from collections.abc import Sequence

from offchart._base.words import UNDEFINED, change, count, counted, number, percent
from offchart._evaluate.budget import FEWEST_USERS_WITH_HITS
from offchart._evaluate.metrics import METRICS
from offchart._launch.result import launch_finding
from offchart._report.document import (
    Assessment,
    Brief,
    Column,
    Highlight,
    Summary,
    Table,
    Tone,
)
from offchart._run.result import LedgerEntry, Reason, Run

_LATEST_PERIODS = 6
_TERMS = {
    "period": "The time from one run to the next.",
    "holdout": "A fixed random share of the users, who always get plain lists.",
    "plain list": "The recommender's own list, with no fix.",
    "hit": "A listed item that its user went on to pick.",
    "lift": "How many times as likely a user is to pick an item if it is shown.",
}
_WHY: dict[Reason, str] = {
    "evidence": "It is the most even setting that the last periods show to hold the budget.",
    "tuned policy": "It is the tuned policy's setting, until this job has its own evidence.",
    "first run": "This is the first run, so nothing is known yet of what a fix would cost.",
    "new model": "The scores look like those of another model, so earlier evidence is not used.",
    "new settings": "The metric or the business rules changed, so earlier evidence is not used.",
    "few hits": "Too few users have had a hit lately: {hits}, where {fewest} is the least.",
    "budget": "No setting that is more even could be shown to hold the budget in the last periods.",
    "no gain": "No fix makes today's lists more even.",
    "holdout": "Users with the fix did worse than the holdout, by more than the budget.",
    "sudden loss": "The last period was far over the budget, so earlier evidence is not used.",
}
_NEXT: dict[Reason, str] = {
    "evidence": "Nothing. The next run judges this period, and can weaken or stop the fix.",
    "few hits": "Keep it running, since periods add up. If it stays so, check that the log is "
    "current, and that each export is made before the period that it serves.",
    "budget": "Keep it running: it serves a fix as soon as one holds. If none does, allow a "
    "larger loss, or export more candidates.",
    "sudden loss": "Look for a change in the model, the service or the log. Keep it running: it "
    "serves a fix again once one holds in the periods since.",
    "no gain": "Export more candidates for each user.",
    "holdout": "Keep it running. From the next run on it may try half the strength, and then more.",
}


def summary(result: Run) -> Summary:
    """Return the first screen of a ledger."""
    today, metric = result.periods[-1], metric_name(result.metric)
    highlights = []
    if result.status == "serving":
        spread = today.group_evenness or today.evenness
        if spread.before and spread.after:
            ratio = times(spread.after / spread.before)
            highlights.append(Highlight(ratio, "the evenness of plain lists", "This period"))
        items = today.covered_items
        label = f"items are shown, up from {count(items.before)}"
        if (items.after or 0) > (items.before or 0):
            highlights.append(Highlight(count(items.after), label, "This period"))
    if result.total and result.total.change is not None and _has_changed_lists(result):
        label = f"in {metric}, against a budget of {percent(result.max_loss)}"
        highlights.append(Highlight(change(result.total.change), label, "So far"))
    findings = [_served(result), *[launch_finding(result.launches)] * bool(result.launches)]
    findings += filter(None, [_gain(result)] * (result.status == "backed off"))
    table = ledger_table(result, result.periods[-_LATEST_PERIODS:], "The latest periods")
    return Summary(findings, [table], highlights, _brief(result), _TERMS, "Ledger")


def metric_name(metric: str) -> str:
    """Return the metric of a budget as it stands within a sentence."""
    heading = METRICS[metric].heading
    return heading[0].lower() + heading[1:]


def times(ratio: float) -> str:
    """Return a ratio as people read it."""
    return f"{ratio:.2f}\N{MULTIPLICATION SIGN}"


def span(low: float | None, high: float | None) -> str:
    """Return the interval of a relative change."""
    return UNDEFINED if low is None else f"{change(low)} to {change(high)}"


def ledger_table(result: Run, entries: Sequence[LedgerEntry], title: str) -> Table:
    """Return a row for each period, the newest first."""
    columns = (
        Column("From", numeric=False),
        Column("Served", "The fix of all users but the holdout.", numeric=False),
        Column(METRICS[result.metric].heading, "The change against plain lists, once judged."),
        Column("95% interval", "For the users of that period, and the lift."),
        Column("Evenness", "Of plain lists, and as served. Higher is more even."),
    )
    rows = [
        [
            each.at,
            each.fix or f"{each.status}: plain{', with a trial' * bool(each.trial)}",
            change(each.change) if each.until else "not yet",
            span(each.low, each.high) if each.low != each.high else UNDEFINED,
            f"{number(each.evenness.before)} to {number(each.evenness.after)}",
        ]
        for each in reversed(entries)
    ]
    return Table(title, columns, rows, marked=[0])


def _has_changed_lists(result: Run) -> bool:
    return any(each.fix or each.trial or each.change for each in result.periods[:-1])


def _served(result: Run) -> str:
    today = result.periods[-1]
    users, share = counted(today.users, "user"), percent(today.fix_share, 0)
    if today.fix:
        return f"From {today.at}, {share} of the {users} get {today.fix}. The rest get plain lists."
    if today.trial:
        return (
            f"From {today.at}, {share} of the {users} get a mild trial, {today.trial}, which "
            "measures the lift. The rest get plain lists."
        )
    return f"From {today.at}, all {users} get plain lists."


def _brief(result: Run) -> Brief:
    verdicts: dict[str, tuple[str, Tone]] = {
        "learning": ("Learning: plain lists are served until a fix holds the budget.", "neutral"),
        "serving": ("Serving a fix that holds the budget.", "good"),
        "backed off": ("Backed off: plain lists are served again.", "caution"),
    }
    why = _WHY[result.reason].format(hits=result.users_with_hits, fewest=FEWEST_USERS_WITH_HITS)
    usual = "Run it again after a period. It will judge every setting by what users pick till then."
    cost, assessments, is_wrong = _cost(result), [], result.status == "backed off"
    if result.standing in ("over", "probably over"):
        text = f"the loss is {result.standing} the budget."
        assessments = [
            Assessment("So far", text, "bad" if result.standing == "over" else "caution")
        ]
    return Brief(
        *verdicts[result.status],
        problem=f"The fix is {result.fix}. {why}" if result.fix else why,
        # Where something is wrong, the page asks how bad it is.
        extent=cost if is_wrong else _gain(result),
        remedy=_NEXT.get(result.reason, usual),
        cost="" if is_wrong else cost,
        assessments=assessments,
    )


def _gain(result: Run) -> str:
    total, served = result.total, sum(bool(each.fix) for each in result.periods[:-1])
    if not total or not served:
        return ""
    return (
        f"A fix was served in {served:,} of {counted(total.periods, 'period')} so far. Over all of "
        f"them, lists were {total.evenness_ratio:.2f} times as even as plain ones."
    )


def _cost(result: Run) -> str:
    total, metric = result.total, metric_name(result.metric)
    budget = f"the budget of {percent(result.max_loss)}"
    if not total or total.change is None or not _has_changed_lists(result):
        if result.fix:
            return f"It was chosen to keep to {budget} of {metric}. The next run measures it."
        return f"Nothing so far. A fix must keep to {budget} of {metric}."
    return (
        f"So far, {metric} changed by {change(total.change)}, with an interval of "
        f"{span(total.low, total.high)}. That is {result.standing} {budget}."
    )
