"""An audit's findings in exact terms, and its main tables."""

from collections.abc import Iterator

from offchart._audit import tables
from offchart._audit.brief import brief, highlights, popularity_noun
from offchart._audit.comparison import Comparison
from offchart._audit.result import Audit, focus_of, given_networks
from offchart._base.numerals import percent
from offchart._base.words import counted
from offchart._evaluate.records import METRICS
from offchart._network.summary import TERMS, network_findings, network_table, reach_brief
from offchart._report.document import Summary
from offchart._report.gates import gate_findings, move_tables, requirement_tables
from offchart._sweep.summary import gain

TITLE = "Popularity audit"

_MOST_COMPARISONS = 3
_MOST_MOVES = 8


def summary(result: Audit) -> Summary:
    shown = [tables.main(result), *tables.differences(result, ["precision"])]
    shown += [*tables.rollups(result), *requirement_tables(result.requirements, "Recommender")]
    shown += move_tables(result.moves, METRICS, "Recommender", _MOST_MOVES)
    given = given_networks(result)
    shown += [network_table(given)] if given else []
    return Summary(list(_findings(result)), shown, highlights(result), brief(result), TERMS)


def _findings(result: Audit) -> Iterator[str]:
    first, look = focus_of(result), result.first_look
    yield from gate_findings(result.requirements, result.moves, METRICS)
    if first.tail_share is not None:
        yield (
            f"The tail has {percent(result.long_tail.tail_share)} of the {popularity_noun(result)} "
            f'and gets {percent(first.tail_share)} of the recommendations from "{first.name}".'
        )
    if result.choice:
        yield f'The best choice is "{result.choice.best}".'
    if look and look.remedy:
        yield (
            f"The first look is {look.remedy.fix}: the most even setting whose loss of precision "
            f"on {counted(look.users, 'other user')} was within {percent(look.max_loss, 0)}, at "
            f"{percent(look.confidence, 0)} confidence."
        )
    for comparison in result.comparisons[:_MOST_COMPARISONS]:
        yield _comparison(result, comparison)
    for network in given_networks(result) or result.networks[:1]:
        verdict = reach_brief(network, "items")
        yield f"{verdict.problem} {verdict.verdict}" if verdict else network_findings([network])[0]


def _comparison(result: Audit, comparison: Comparison) -> str:
    by_name = {each.name: each for each in result.recommenders}
    own, baseline = by_name[comparison.name], by_name[comparison.baseline]
    if not own.users == baseline.users == comparison.users:
        shared = counted(comparison.users, "user")
        return f'"{own.name}" and "{baseline.name}" are compared on the {shared} that they share.'
    text = f'Against "{baseline.name}", "{own.name}" {gain(baseline, own)}'
    interval = comparison.precision
    unclear = baseline.precision and interval and interval.low < 0 < interval.high
    return text + (", a difference that may be chance." if unclear else ".")
