"""The metrics of a served log, with the words and formats that show them."""

from functools import partial
from typing import NamedTuple

from offchart._base.numerals import percent
from offchart._evaluate.metric import COUNT, Format, decimals
from offchart._evaluate.records import METRICS


class ServedMetric(NamedTuple):
    """A metric's heading, one line on what it means, and how it is written."""

    heading: str
    meaning: str
    format: Format


_RATE = Format(partial(percent, digits=2), ".2%")
_AS_IN_AN_AUDIT = "evenness", "catalog_coverage", "head_share", "mid_share", "tail_share"

SERVED_METRICS = {
    "slots": ServedMetric("Slots", "How many times an item was shown.", COUNT),
    "users": ServedMetric("Users", "How many users were shown anything.", COUNT),
    **{
        key: ServedMetric(METRICS[key].heading, METRICS[key].meaning, METRICS[key].format)
        for key in (*_AS_IN_AN_AUDIT, "unknown_share")
    },
    "new_items": ServedMetric("New items", "Items first shown after the first period.", COUNT),
    "group_evenness": ServedMetric("Group evenness", "Evenness over groups.", decimals(4)),
    "click_rate": ServedMetric("Click rate", "Clicks for each slot. Higher is better.", _RATE),
    "tail_click_rate": ServedMetric("Tail click rate", "The same, in the tail's slots.", _RATE),
    "value": ServedMetric("Value", "The value for each slot. Higher is better.", decimals(4)),
    "tail_value": ServedMetric("Tail value", "The same, in the tail's slots.", decimals(4)),
}

# The amount in the tallies that each rate counts.
RATES = {"click_rate": "clicks", "value": "values"}


def in_a_sentence(metric: str) -> str:
    """Return a metric's name as a sentence uses it."""
    names = {"value": "value per slot", "tail_share": "tail share"}
    return names.get(metric, SERVED_METRICS[metric].heading.lower())
