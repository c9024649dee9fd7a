"""What a network's links are worth on held-out data, for each page view, and rules on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.words import percent
from offchart._data.dataset import Data
from offchart._data.ids import match
from offchart._data.interactions import has_times, latest_time, times_of
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import reindex, shared_entries
from offchart._evaluate.exposure import evenness, share
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import Popularity
from offchart._evaluate.neighborhoods import Side
from offchart._evaluate.page_views import PageOutcome, links_array, page_views
from offchart._evaluate.resemblance import follows_test_rows
from offchart._models.fitted import FittedModel
from offchart._network.result import Network
from offchart._ranking.pages import page_scorer

_LEAKED = 0.95  # Of the test pairs. Only times can show that so many are later repeats.
_FEWEST_NEW_HITS, _NEW_ITEM_PRECISION = 30, 0.25
_MOST_EMPTY = 0.5  # Of the slots.
# An inverted graph has a few lists that are as long as the catalogue, which no page shows.
_MOST_LINKS = 200


def judge_of(data: Data, popularity: Popularity, of: Side) -> tuple[Judge | None, list[str]]:
    """Return the judge of the links, if there is a test set, and refuse one that cannot judge."""
    log, test = data.log, data.test
    if test is None:
        return None, []
    if of == "users":
        return None, [warning("not used, since only items have pages to view.", test.source.name)]
    names = log.source.name, test.source.name
    _, notes = match(log.item_ids, test.item_ids, noun="item", names=names)
    rows, columns = log.user_ids.find(test.user_ids), test.item_ids.find(log.item_ids)
    seen = shared_entries(reindex(log.matrix, rows, columns, len(test.item_ids)), test.matrix)
    end = latest_time(log) if has_times(test) else None
    is_later = end is not None and np.median(times_of(test)) > end
    if seen >= _LEAKED * test.matrix.nnz and not is_later:
        raise InputError(
            f"{names[0]} holds {seen:,} of the {test.matrix.nnz:,} pairs of {names[1]}, so links "
            "that come from it have seen the answers. Make a training log and a test set with "
            "`offchart split`, and build the links from the training log."
        )
    return Judge(log, test, popularity=popularity), notes


def with_accuracy(
    networks: Sequence[Network],
    graphs: Mapping[str, Neighbors],
    judge: Judge,
    *,
    k: int | None,
    compared_with: str | None,
    seed: int,
) -> tuple[tuple[Network, ...], list[str]]:
    """Give networks their figures for each page view, and return notes too.

    Args:
        k: The links that a page shows. By default, as many as the graph's longest list has.
        compared_with: The network that the others' precision is set against. By default the most
            precise, so that the order of the networks does not matter.
    """
    fields: dict[str, dict[str, Any]] = {}
    hits, notes = {}, []
    for name, graph in graphs.items():
        longest = int(np.diff(links_of(graph).starts).max(initial=1))
        shown = k or min(longest, _MOST_LINKS)
        views, links = page_views(judge, graph.ids), links_array(graph, shown)
        outcome = views.outcome(links)
        if leak := leak_in(page_scorer(graph), outcome):
            text = f"its precision and evenness are withheld. {leak}"
            notes.append(warning(text, f"Network {name}"))
            continue
        hits[name], viewed = outcome.hits, int(outcome.views.sum())
        fields[name] = {
            "precision": outcome.precision,
            "precision_interval": outcome.precision_interval(seed=seed),
            "evenness": evenness(outcome.slots),
            "evenness_interval": views.evenness_interval(links, seed=seed),
            "unknown_share": share(outcome.unknown_slots, outcome.all_slots),
            "hit_is": views.hit_is,
            "views": viewed,
            "links_shown": shown,
            "slots": outcome.all_slots,
            "hits": len(outcome.hit_users),
        }
        if outcome.all_slots < _MOST_EMPTY * viewed * shown:
            text = (
                f"most of a page's {shown:,} slots have no link, and each counts as a miss. If "
                f"pages show fewer links, give {option('k')}."
            )
            notes.append(warning(text, f"Network {name}"))
    ranked = sorted(
        fields, key=lambda name: (name != compared_with, -fields[name]["precision"], name)
    )
    for name in ranked[1:]:
        best = ranked[0]
        # Shorter lists are more precise, so a change between lengths says nothing of the links.
        same_length = fields[name]["links_shown"] == fields[best]["links_shown"]
        if same_length and (change := relative_interval(hits[best], hits[name], seed=seed)):
            fields[name] |= {"compared_with": best, "precision_change": change}
    return tuple(each.model_copy(update=fields.get(each.name)) for each in networks), notes


def leak_in(pages: FittedModel, outcome: PageOutcome) -> str | None:
    """Return a sentence if links show that they were made with the test rows."""
    judge = outcome.judge
    sign = _leads_to_new_items(outcome) or follows_test_rows(
        pages, judge.train, judge.judged_log, of_pages=True
    )
    advice = f"So it has seen the test rows. Build it from {judge.train.source.name} alone."
    return sign and f"{sign} {advice}"


def _leads_to_new_items(outcome: PageOutcome) -> str | None:
    """Links by content lead to new items too, but cannot tell which few visitors will pick each."""
    judge = outcome.judge
    assert judge.test is not None
    is_new = judge.train.item_ids.find(judge.test.item_ids) < 0
    hits = int(is_new[judge.test_items()[outcome.hit_entries]].sum())
    slots = outcome.unknown_slots + int(outcome.slots[judge.listeners == 0].sum())
    if hits < max(_FEWEST_NEW_HITS, _NEW_ITEM_PRECISION * slots):
        return None
    return (
        f"Its links to items that only {judge.test.source.name} has are hits in "
        f"{percent(hits / slots, 0)} of views."
    )
