"""An audit's findings in words, and its main tables."""

from collections.abc import Iterator

from offchart._base.numerals import count, percent
from offchart._base.words import counted
from offchart._measure.audit import tables
from offchart._measure.audit.result import Audit, AuditedRecommender, Comparison
from offchart._measure.network.summary import network_findings, network_table
from offchart._measure.sweep.summary import gain, widest_within
from offchart._measure.tail.summary import top_items
from offchart._report.document import Highlight, Summary

TITLE = "Popularity audit"

_SMALL_LOSS = 0.02
_AMPLIFIED = 1.2
_MOST_COMPARISONS = 3

# The default models, as a sentence calls them.
_IN_WORDS = {
    "user-knn:k=100": "standard user kNN",
    "user-knn:k=100,inverted=true": "inverted user kNN",
    "item-knn:k=10": "standard item kNN",
    "item-knn:k=10,inverted=true": "inverted item kNN",
}


def summary(result: Audit) -> Summary:
    shown = [tables.main(result), *tables.differences(result, ["precision"])]
    shown += [*tables.rollups(result), *tables.requirements(result)]
    given = [each for each in result.networks if result._was_given(each)]
    shown += [network_table(given)] if given else []
    return Summary(list(_findings(result)), shown, list(_highlights(result)))


def focus(result: Audit) -> AuditedRecommender:
    """Return the recommender that the report opens with."""
    return _named(result, result.focus)


def popularity_noun(result: Audit) -> str:
    """Return what the log's popularity is a count of."""
    by_value = result.provenance.settings.get("popularity_by") == "value"
    return "volume" if by_value else "interactions"


def _named(result: Audit, name: str) -> AuditedRecommender:
    return next(each for each in result.recommenders if each.name == name)


def _called(name: str) -> str:
    return _IN_WORDS.get(name, f'"{name}"')


def _findings(result: Audit) -> Iterator[str]:
    first, tail, noun = focus(result), result.long_tail, popularity_noun(result)
    name = _called(first.name)
    opening = f"{top_items(tail, 'gets', 'get')} {percent(tail.top_share, 0)} of all {noun}"
    if first.top_share is None:
        yield f"{opening}, and {name} recommends nothing."
    else:
        link = "but" if first.top_share > _AMPLIFIED * tail.top_share else "and"
        yield f"{opening} {link} {percent(first.top_share, 0)} of recommendations from {name}."
        yield (
            f"The lists of {name} show {counted(first.covered_items, 'different item')}, "
            f"{percent(first.catalog_coverage)} of the catalogue. The tail has "
            f"{percent(tail.tail_share)} of the {noun} and gets {percent(first.tail_share)} of "
            "the recommendations."
        )
    if best := widest_within(first, first.trade_offs, _SMALL_LOSS):
        yield f"Re-scored with {best.fix}, which needs no retraining, {name} {gain(first, best)}."
    for comparison in result.comparisons[:_MOST_COMPARISONS]:
        yield _comparison(result, comparison)
    yield from network_findings(result.networks[:1])[:1]
    if failed := sum(not each.met for each in result.requirements):
        yield f"Requirements failed in {failed:,} of {counted(len(result.requirements), 'check')}."


def _comparison(result: Audit, comparison: Comparison) -> str:
    own, baseline = _named(result, comparison.name), _named(result, comparison.baseline)
    if not own.users == baseline.users == comparison.users:
        shared = counted(comparison.users, "user")
        return f'"{own.name}" and "{baseline.name}" are compared on the {shared} that they share.'
    text = f"Against {_called(baseline.name)}, {_called(own.name)} {gain(baseline, own)}"
    interval = comparison.precision
    unclear = baseline.precision and interval and interval.low < 0 < interval.high
    return text + (", a difference that may be chance." if unclear else ".")


def _highlights(result: Audit) -> Iterator[Highlight]:
    first, tail = focus(result), result.long_tail
    if first.head_share is None:
        return
    head = counted(tail.head_end, "item")
    yield Highlight(percent(first.head_share, 0), f"of list slots go to the head, just {head}")
    yield Highlight(percent(1 - first.catalog_coverage, 0), "of the catalogue is shown to nobody")
    if first.precision is not None:
        yield Highlight(percent(first.precision), "of list slots hold an item that the user picked")
    best = widest_within(first, first.trade_offs, _SMALL_LOSS)
    if best and best.covered_items > first.covered_items:
        label = f"more items can be shown, losing at most {_SMALL_LOSS:.0%} of precision"
        yield Highlight(count(best.covered_items - first.covered_items), label)
