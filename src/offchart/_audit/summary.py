"""An audit's first screen and findings: what is wrong, what to do, and what that costs."""

from collections.abc import Iterator, Sequence

from offchart._audit import tables
from offchart._audit.comparison import Choice
from offchart._audit.lineup import DEFAULT_MODELS
from offchart._audit.result import Audit, given_networks, popularity_noun, recommender
from offchart._base.words import change, count, counted, number, percent
from offchart._evaluate.metrics import METRICS
from offchart._network.summary import TERMS, network_findings, network_table, page_view_tables
from offchart._network.verdict import assessments as network_assessments
from offchart._report.document import Assessment, Brief, Highlight, Summary, Tone
from offchart._report.gates import gate_findings, move_tables, requirement_tables
from offchart._tail.summary import top_items

_MOST_MOVES, _MOST_NAMES = 8, 4
_BIASES: dict[str | None, tuple[str, Tone]] = {
    "amplifies": ("pushes hits more than users do on their own.", "bad"),
    "mirrors": ("leans on hits about as much as users do.", "neutral"),
    "spreads": ("leans on hits less than users do.", "good"),
    None: ("recommends nothing.", "bad"),
}
_SPLITS = {
    "time": "The log was split by time: models were fitted on earlier rows, and tested on later.",
    "random": "Models were fitted on a random 80% of the log, and tested on the rest.",
}


def summary(result: Audit) -> Summary:
    shown = [tables.main(result), *tables.against_focus(result), *tables.over_seeds(result)]
    shown += [*tables.rollups(result), *requirement_tables(result.requirements, "Name")]
    shown += move_tables(result.moves, METRICS, "Recommender", _MOST_MOVES)
    given = given_networks(result)
    shown += [*page_view_tables(given), network_table(given)] if given else []
    findings = list(_findings(result))
    return Summary(findings, shown, _highlights(result), _brief(result), TERMS, "Popularity audit")


def _is_default(result: Audit) -> bool:
    return {each.name for each in result.recommenders} | {"als"} == DEFAULT_MODELS.keys()


def _called(result: Audit, name: str) -> str:
    """Return a name as a sentence has it. Whoever chose no model need not know their SPECs."""
    return DEFAULT_MODELS[name] if _is_default(result) else f'"{name}"'


def _listed(result: Audit, names: Sequence[str]) -> str:
    *others, last = [_called(result, name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        others, last = [*others, last], counted(len(names) - _MOST_NAMES, "other")
    return f"{', '.join(others)} and {last}" if others else last


def _brief(result: Audit) -> Brief:
    choice, called = result.choice, _called(result, result.focus)
    bias, tone = _BIASES[result.bias]
    verdict, problem = f"{called[:1].upper()}{called[1:]} {bias}", _problem(result)
    remedy, cost = _first_look(result)
    assessments = list(_assessments(result))
    if choice and choice.not_beaten and _is_default(result):
        # Nobody asked which to use, and the section on the choice has the intervals.
        remedy += " None of the models that were tried is a clear winner."
    elif choice:
        remedy = f"{choice_sentence(result, choice)} {remedy}"
        cost = f"{_cost_of(result, choice)} {cost}"
    # Whoever brought several recommenders asks which to use.
    headline = ""
    if result.why_no_choice and not _is_default(result):
        headline = "No winner can be named among these recommenders."
        remedy = f"{result.why_no_choice} {remedy}"
    elif choice and choice.best == result.focus and not _is_default(result):
        answer = "none is a clear winner" if choice.not_beaten else f"use {called}"
        headline = f"Of these {len(choice.points)} recommenders, {answer}."
    if headline:
        verdict, problem = headline, f"{verdict} {problem}"
        tone = "caution" if tone == "bad" else "neutral"
    return Brief(verdict, tone, problem, _extent(result), remedy.strip(), cost.strip(), assessments)


def _assessments(result: Audit) -> Iterator[Assessment]:
    """Yield the findings on the other inputs: each network, each leak, and each one not ranked."""
    ranked = {each.name for each in result.choice.points} if result.choice else set()
    for each in result.recommenders:
        if each.leak:
            yield Assessment(each.name, "has seen the test data: its accuracy is not real.", "bad")
        elif each.name not in {*ranked, result.focus} and not _is_default(result):
            yield Assessment(each.name, *_BIASES[each.bias])
    yield from network_assessments(given_networks(result))


def choice_sentence(result: Audit, choice: Choice) -> str:
    """Name the best recommender, and give its lead with the interval."""
    best, rival = _called(result, choice.best), _called(result, choice.lead.first)
    if choice.not_beaten:
        opening = f"First comes {best}, but the test data does not show it to be better than "
        opening += f"{_listed(result, choice.not_beaten)}."
    else:
        opening = f"The best choice is {best}."
    leads = [
        f"{tables.difference(found)} in {key}"
        for key in ("precision", "evenness")
        if (found := getattr(choice.lead, key))
    ]
    return f"{opening} Its lead over {rival} is {' and '.join(leads)}."


def _cost_of(result: Audit, choice: Choice) -> str:
    """Claim no more than the interval shows: having come top is not being more accurate."""
    lead, best = choice.lead.precision, _called(result, choice.best)
    if lead is None or lead.low > 0:
        return f"Choosing {best} costs no accuracy."
    rival = next(each for each in choice.points if each.name == choice.lead.first)
    if not (lead.low and rival.precision):
        return ""
    return (
        f"Choosing {best} could cost up to {percent(min(-lead.low / rival.precision, 1))} of the "
        f"accuracy of {_called(result, rival.name)}, though no loss was shown."
    )


def _highlights(result: Audit) -> list[Highlight]:
    focus, head = recommender(result), counted(result.long_tail.head_end, "item")
    if focus.head_share is None:
        return []
    figures = [
        (percent(focus.head_share, 0), f"of its recommendations go to just {head}"),
        (percent(1 - focus.catalog_coverage, 0), "of the catalogue is in none of its lists"),
    ]
    if focus.precision is not None and not focus.leak:
        figures.append((percent(focus.precision), "of its recommendations were then picked"))
    return [Highlight(value, label, focus.name) for value, label in figures]


def _problem(result: Audit) -> str:
    focus, tail = recommender(result), result.long_tail
    opening = f"{top_items(tail, 'gets', 'get')} {percent(tail.top_share, 0)} of all "
    opening += popularity_noun(result)
    if focus.top_share is None:
        return f"{opening}."
    link, called = "but" if result.bias == "amplifies" else "and", _called(result, focus.name)
    return f"{opening} {link} {percent(focus.top_share, 0)} of recommendations from {called}."


def _extent(result: Audit) -> str:
    focus = recommender(result)
    if not focus.covered_items:
        return ""
    users = counted(focus.users, "user" if focus.precision is None else "test user")
    catalogue = round(focus.covered_items / focus.catalog_coverage)
    whole = "" if catalogue == result.data.items else f" (the whole log has {result.data.items:,})"
    return (
        f"For the {users}, {_called(result, focus.name)} lists "
        f"{counted(focus.covered_items, 'different item')}: {percent(focus.catalog_coverage)} of "
        f"the {catalogue:,} that could be recommended{whole}."
    )


def _first_look(result: Audit) -> tuple[str, str]:
    """Return what re-ranking the recommender in focus would do, and what it costs."""
    look, focus = result.first_look, recommender(result)
    called = _called(result, focus.name)
    if focus.leak:
        return f"Train {called} on the training log alone, and audit it again.", ""
    if look is None and focus.precision is None:
        return "Give test data too, to see what a remedy would gain and cost.", ""
    if look is None:
        return f"To find a remedy and its cost, run offchart tune on the scores of {called}.", ""
    budget = percent(look.max_loss, 0)
    if look.remedy is None:
        return f"No re-ranking of {called} was shown to cost under {budget} of accuracy.", ""
    before, after, shift = look.remedy.before, look.remedy.after, look.remedy.change
    cost = (
        f"Re-ranking changed accuracy by {change(shift.difference)} (plausibly {change(shift.low)} "
        f"to {change(shift.high)}), for users who had no part in choosing the setting."
    )
    if look.outcome == "over budget":
        return f"A trial of re-ranking {called} did not keep to a budget of {budget}.", cost
    gain = f"{count(after.covered_items)} different items in place of {count(before.covered_items)}"
    if before.users != focus.users:
        # A sample is shown fewer items than all users are, so its counts would confuse.
        ratio = number(after.covered_items / max(before.covered_items, 1), 1)
        gain = f"{ratio} times as many different items to a sample of {count(before.users)} users"
    remedy = f"Re-rank {called} with offchart tune or offchart run, which need no retraining."
    return f"{remedy} In a trial, that showed {gain}.", cost


def _findings(result: Audit) -> Iterator[str]:
    focus, look = recommender(result), result.first_look
    yield from gate_findings(result.requirements, result.moves, METRICS)
    if focus.tail_share is not None:
        yield (
            f"The tail has {percent(result.long_tail.tail_share)} of the {popularity_noun(result)} "
            f'and gets {percent(focus.tail_share)} of the recommendations from "{focus.name}".'
        )
    if result.split in _SPLITS:
        yield _SPLITS[result.split]
    if result.choice and not result.choice.not_beaten and _is_default(result):
        yield f'The best choice is "{result.choice.best}".'
    if look and look.remedy:
        yield (
            f'The re-ranking trial of "{focus.name}" is {look.remedy.fix}: the most even setting '
            f"whose loss of precision was within {percent(look.max_loss, 0)}, at "
            f"{percent(look.confidence, 0)} confidence."
        )
    own_graph = [each for each in result.networks if each.name == focus.name]
    for network in sorted(given_networks(result) or own_graph, key=lambda each: each.name):
        yield network_findings([network])[0]
