"""The outcome of a study in words."""

from offchart._prove.study.result import Outcomes, Pair
from offchart._prove.study.statistics import LEVEL


def verdict(tests: Outcomes, margin: float) -> str:
    """Say what Tukey's intervals show about unknown songs, and leave open: a finding a line."""
    pairs = tests.unknown_rating.pairs
    settled = [sentence for pair in pairs if (sentence := _rating(pair, margin))]
    left_open = [pair for pair in pairs if not _rating(pair, margin)]
    if tests.unknown_rating.participants < 2:
        settled = [
            "The study is inconclusive on the rating of unknown songs: too few participants have "
            "rated one from every arm."
        ]
    elif not settled:
        settled = [
            "The study is inconclusive on the rating of unknown songs: it shows no "
            f"difference between the arms, and cannot rule out one of {margin:g} points."
        ]
    elif left_open:
        names = "; ".join(f"{pair.first} against {pair.second}" for pair in left_open)
        settled.append(f"The ratings are inconclusive for {names}.")
    shares = [_share(pair) for pair in tests.unknown_share.pairs if _differs(pair)]
    return "\n".join(settled + shares)


def _differs(pair: Pair) -> bool:
    return pair.p is not None and pair.p < LEVEL


def _ordered(pair: Pair) -> tuple[str, str]:
    return (pair.first, pair.second) if pair.difference > 0 else (pair.second, pair.first)


def _rating(pair: Pair, margin: float) -> str | None:
    higher, lower = _ordered(pair)
    if _differs(pair):
        small = f", but the gap is within the margin of {margin:g}" * (lower in pair.no_worse)
        return (
            f"Unknown songs from {higher} are rated {abs(pair.difference):.2f} points higher "
            f"than those from {lower}{small}."
        )
    if lower in pair.no_worse:
        return f"Unknown songs from {higher} and {lower} are rated alike, within {margin:g} points."
    if higher in pair.no_worse:
        return (
            f"Unknown songs from {higher} are rated no worse than those from {lower}, by a "
            f"margin of {margin:g} points."
        )
    return None


def _share(pair: Pair) -> str:
    more, fewer = _ordered(pair)
    return (
        f"Listeners get more unknown songs from {more} than from {fewer}, by "
        f"{100 * abs(pair.difference):.1f} percentage points."
    )
