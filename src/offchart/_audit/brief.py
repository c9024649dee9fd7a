"""An audit's first screen: what is wrong, how bad it is, what to do and what that costs."""

from offchart._audit.result import Audit, focus_of
from offchart._audit.verdicts import Choice
from offchart._base.numerals import change, count, percent
from offchart._base.words import counted
from offchart._report.document import Brief, Highlight, Tone
from offchart._tail.summary import top_items

# The default models, in everyday words.
_IN_WORDS = {
    "user-knn:k=100": "a standard similar-users recommender",
    "user-knn:k=100,inverted=true": "a rebalanced similar-users recommender",
    "item-knn:k=10": "a standard similar-items recommender",
    "item-knn:k=10,inverted=true": "a rebalanced similar-items recommender",
    "als": "a matrix factorisation recommender",
}
_VERDICTS: dict[str, tuple[str, Tone]] = {
    "amplifies": ("{} pushes hits more than users do on their own.", "bad"),
    "mirrors": ("{} leans on hits about as much as users do.", "neutral"),
    "spreads": ("{} leans on hits less than users do.", "good"),
}


def called(name: str) -> str:
    """Return a recommender's name as a sentence has it."""
    return _IN_WORDS.get(name, f'"{name}"')


def popularity_noun(result: Audit) -> str:
    """Return what the log's popularity is a count of."""
    by_value = result.provenance.settings.get("popularity_by") == "value"
    return "volume" if by_value else "interactions"


def brief(result: Audit) -> Brief:
    """Return the first screen. A result with no stored verdict opens with its main figure."""
    problem, extent = _problem(result), _extent(result)
    remedy, cost = _remedy(result)
    if result.bias is None:
        return Brief(problem, extent=extent, remedy=remedy, cost=cost)
    verdict, tone = _VERDICTS[result.bias]
    verdict = _capitalised(verdict.format(called(result.focus)))
    if choice := result.choice:
        remedy = f"{choice_sentence(choice)} {remedy}"
        # Only the default models open with one that is not the first. Whoever brought several
        # of their own asks which to use.
        if result.focus == result.recommenders[0].name:
            problem, cost = f"{verdict} {problem}", f"{_cost_of(choice)} {cost}".strip()
            verdict = f"Of these {len(choice.points)} recommenders, use {called(choice.best)}."
            tone = "neutral"
    if failed := sum(not each.met for each in result.requirements):
        verdict, tone = f"{counted(failed, 'requirement')} failed. {verdict}", "bad"
    return Brief(verdict, tone, problem, extent, remedy, cost)


def choice_sentence(choice: Choice) -> str:
    """Name the best recommender, and say why it is."""
    opening = f"Of the {len(choice.points)} compared, the best choice is {called(choice.best)}"
    rivals = [called(name) for name in choice.as_precise if name != choice.best]
    if not rivals:
        return f"{opening}: no other was shown to be as accurate."
    tie = f"{opening}: it ties with {' and '.join(rivals)} on accuracy"
    dominated = {each.name for each in choice.points if choice.best in each.dominated_by}
    if dominated >= set(choice.as_precise) - {choice.best}:
        return f"{tie}, and spreads its recommendations more evenly."
    return f"{tie}, and was not shown to be more biased."


def _cost_of(choice: Choice) -> str:
    precision = {each.name: each.precision for each in choice.points}
    best, top = choice.best, choice.as_precise[0]
    if best == top:
        return f"Choosing {called(best)} costs no accuracy."
    return (
        f"Choosing {called(best)} gave {percent(1 - precision[best] / precision[top])} less "
        f"accuracy than {called(top)}, which may be chance."
    )


def highlights(result: Audit) -> list[Highlight]:
    """Return the first screen's large figures."""
    first, head = focus_of(result), counted(result.long_tail.head_end, "item")
    if first.head_share is None:
        return []
    whose = f" from {called(first.name)}" * (len(result.recommenders) > 1)
    unseen = f"of the catalogue is in none of its lists for the {_users(result)}"
    found = [
        Highlight(percent(first.head_share, 0), f"of recommendations{whose} go to just {head}"),
        Highlight(percent(1 - first.catalog_coverage, 0), unseen),
    ]
    if first.precision is not None:
        found.append(Highlight(percent(first.precision), "of its recommendations were then picked"))
    return found


def _problem(result: Audit) -> str:
    first, tail, name = focus_of(result), result.long_tail, called(result.focus)
    opening = f"{top_items(tail, 'gets', 'get')} {percent(tail.top_share, 0)} of all "
    opening += popularity_noun(result)
    if first.top_share is None:
        return f"{opening}, and {name} recommends nothing."
    link = "but" if result.bias == "amplifies" else "and"
    return f"{opening} {link} {percent(first.top_share, 0)} of recommendations from {name}."


def _users(result: Audit) -> str:
    first = focus_of(result)
    return counted(first.users, "user" if first.precision is None else "test user")


def _extent(result: Audit) -> str:
    first = focus_of(result)
    if not first.covered_items:
        return ""
    catalogue = round(first.covered_items / first.catalog_coverage)
    text = (
        f"The lists of the {_users(result)} hold {counted(first.covered_items, 'different item')}: "
        f"{percent(first.catalog_coverage)} of the {catalogue:,} that could be recommended"
    )
    whole = "" if catalogue == result.data.items else f" (the whole log has {result.data.items:,})"
    return f"{text}{whole}."


def _remedy(result: Audit) -> tuple[str, str]:
    """Return what to do, and what it costs."""
    look = result.first_look
    if look is None and focus_of(result).precision is None:
        return "Give test data too, to see what a remedy would gain and cost.", ""
    if look is None:
        return "To find a remedy and its cost, run offchart tune on the recommender's scores.", ""
    budget = percent(look.max_loss, 0)
    if look.remedy is None:
        text = f"A first look found no re-ranking that surely costs under {budget} of accuracy."
        return f"{text} Run offchart tune, which tries more methods on all users.", ""
    before, after, shift = look.remedy.before, look.remedy.after, look.remedy.change
    best = result.choice.best if result.choice else result.focus
    remedy = (
        "Re-rank its results"
        if best == result.focus
        else f"Or keep {called(result.focus)} and re-rank its results"
    )
    remedy += (
        f", which needs no retraining. In a trial on {counted(before.users, 'user')} who had no "
        f"part in choosing the setting, that took the number of different items shown from "
        f"{count(before.covered_items)} to {count(after.covered_items)}."
    )
    over = f", which is over a budget of {budget}" * (look.outcome == "over budget")
    cost = (
        f"In the re-ranking trial, accuracy changed by {change(shift.difference)} (plausibly "
        f"{change(shift.low)} to {change(shift.high)}){over}. This is a first look: offchart tune "
        "tries more methods, and gives the figure to rely on."
    )
    return remedy, cost


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
