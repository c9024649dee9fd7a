"""The outcome of a study: which arm is best, and the same in words."""

from collections.abc import Iterator

from offchart._base.words import counted
from offchart._study.result import ArmPair, Finding, Lead, Outcomes, OutcomeTest, Position, Wording
from offchart._study.statistics import differs

_NOTABLE_OVERLAP = 0.1


def find_lead(test: OutcomeTest) -> Lead | None:
    """Compare the arm with the highest mean to the next. One participant is too few."""
    if test.participants < 2:
        return None
    # Ties are settled by the evidence and then by name, never by the order of rows or by rounding.
    means = {each.arm: round(each.mean, 9) for each in test.means}
    arm = min(means, key=lambda name: (-means[name], name))
    own = {_other(pair, arm): pair for pair in test.sequential if arm in (pair.first, pair.second)}
    runner_up = min(own, key=lambda name: (-means[name], -round(own[name].p or 1, 9), name))
    pair = own[runner_up]
    low, high = pair.low, pair.high
    if arm == pair.second and low is not None and high is not None:
        low, high = -high, -low
    unbeaten = tuple(other for other, each in own.items() if not differs(each))
    finding: Finding = "inconclusive"
    if not unbeaten:
        finding = "best"
    elif runner_up in unbeaten and arm in pair.no_worse:
        finding = "alike" if runner_up in pair.no_worse else "no worse"
    return Lead(
        finding=finding,
        arm=arm,
        runner_up=runner_up,
        difference=abs(pair.difference),
        low=low,
        high=high,
        p=pair.p,
        unbeaten=unbeaten,
    )


def headline(lead: Lead | None, participants: int, margin: float, words: Wording) -> str:
    """Name the best arm, its lead and how sure that is, in one sentence."""
    if lead is None:
        return (
            f"The study is inconclusive on the rating of unknown {words.thing}s: too few "
            "participants have rated one from every arm."
        )
    opening = {
        "best": f"{lead.arm} is best",
        "alike": f"{lead.arm} and {lead.runner_up} are rated alike, within {margin:g} points",
        "no worse": f"{lead.arm} is no worse than {lead.runner_up}, but not clearly better",
        "inconclusive": "The study is inconclusive",
    }[lead.finding]
    if lead.p is None:
        return f"{opening}: everyone rated {lead.arm} and {lead.runner_up} the same."
    if lead.low is None:
        gap = _unanimous(lead.arm, lead.runner_up, lead.difference, participants)
        evidence = f"sign test, {_p(lead.p)}"
    else:
        gap = f"{lead.arm} leads {lead.runner_up} by {lead.difference:.2f} points"
        evidence = f"95% interval {lead.low:z.2f} to {lead.high:z.2f}, {_p(lead.p)}"
    doubt = ""
    if lead.runner_up in lead.unbeaten:
        doubt = ", which may be chance"
    elif lead.unbeaten:
        doubt = f", but it is not shown to beat {' or '.join(lead.unbeaten)}"
    if lead.finding == "best" and lead.low is not None:
        gap = f"it leads {lead.runner_up} by {lead.difference:.2f} points"
    return f"{opening}: {gap}{doubt} ({evidence})."


def findings(tests: Outcomes, margin: float, words: Wording) -> list[str]:
    """Say what the test of each pair shows, widest gap first, and what it leaves open."""
    test = tests.unknown_rating
    pairs = sorted(test.sequential, key=lambda pair: -round(abs(pair.difference), 9))
    sentences = [_rating(pair, test.participants, margin, words) for pair in pairs]
    lines = [sentence for sentence in sentences if sentence]
    left_open = [pair for pair, sentence in zip(pairs, sentences, strict=True) if not sentence]
    if lines and left_open:
        names = "; ".join(f"{pair.first} against {pair.second}" for pair in left_open)
        lines.append(f"The ratings are inconclusive for {names}.")
    return lines + [_share(pair, words) for pair in tests.unknown_share.sequential if differs(pair)]


def dilution(overlap: float, words: Wording) -> Iterator[str]:
    """Say how far shared items narrow the gaps between arms, if that is much."""
    if overlap >= _NOTABLE_OVERLAP:
        yield (
            f"The arms overlap: {overlap:.0%} of an arm's {words.thing}s were in another arm too. "
            f"The gaps are between whole lists, and are wider on the {words.thing}s that differ."
        )


def shortfall(lead: Lead | None, worth: int | None, planned: int | None) -> Iterator[str]:
    """Warn that an open verdict may only be an early one. A finding holds whenever it is read."""
    is_open = lead is None or lead.finding in ("inconclusive", "no worse")
    if is_open and planned and worth is not None and worth < planned:
        yield (
            f"These results were read early: the answers are worth {worth:,} of the "
            f"{counted(planned, 'planned participant')}. A real difference may not show yet."
        )


def imbalance(position: Position | None) -> Iterator[str]:
    """Warn that some arm came earlier than another."""
    if position and position.imbalances:
        worst = max(position.imbalances, key=lambda each: (each.could_explain, each.places))
        others = len(position.imbalances) - 1
        yield (
            f"The arms differ in position: {worst.earlier} came {worst.places:.1f} places before "
            f"{worst.later} on average."
            + " That order could explain the difference in their ratings." * worst.could_explain
            + f" The order is uneven in {counted(others, 'more pair')}." * (others > 0)
        )


def _other(pair: ArmPair, arm: str) -> str:
    return pair.second if arm == pair.first else pair.first


def _ordered(pair: ArmPair) -> tuple[str, str]:
    return (
        (pair.first, pair.second) if round(pair.difference, 9) >= 0 else (pair.second, pair.first)
    )


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _unanimous(higher: str, lower: str, gap: float, participants: int) -> str:
    points = f"{gap:.3g} point{'' if f'{gap:.3g}' == '1' else 's'}"
    return f"all {participants:,} participants rated {higher} {points} higher than {lower}"


def _rating(pair: ArmPair, participants: int, margin: float, words: Wording) -> str | None:
    higher, lower = _ordered(pair)
    unknown = f"Unknown {words.thing}s from {higher}"
    if differs(pair) and pair.low is None:
        gap = _unanimous(higher, lower, abs(pair.difference), participants)
        return f"On unknown {words.thing}s, {gap}."
    if differs(pair):
        small = f", but the gap is within the margin of {margin:g}" * (lower in pair.no_worse)
        return (
            f"{unknown} are rated {abs(pair.difference):.2f} points higher than those from "
            f"{lower}{small}."
        )
    if lower in pair.no_worse:
        return f"{unknown} and {lower} are rated alike, within {margin:g} points."
    if higher in pair.no_worse:
        return (
            f"{unknown} are rated no worse than those from {lower}, by a margin of {margin:g} "
            "points."
        )
    return None


def _share(pair: ArmPair, words: Wording) -> str:
    more, fewer = _ordered(pair)
    return (
        f"{words.person.title()}s get more unknown {words.thing}s from {more} than from {fewer}, "
        f"by {100 * abs(pair.difference):.1f} percentage points."
    )
