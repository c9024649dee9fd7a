"""Top-N lists from any recommender, under any fix."""

from dataclasses import replace
from typing import Any

import numpy as np

from offchart._base.errors import InputError, check_count
from offchart._base.memory import check_memory
from offchart._base.notes import distinct
from offchart._base.words import counted
from offchart._core.arguments import LogLike, log_or_train
from offchart._core.interactions import Interactions
from offchart._core.neighbors import Neighbors
from offchart._fix.policy.api import Policy
from offchart._fix.recommend.dial import dialed_top, dials_of
from offchart._fix.recommend.sources import AnnotatedLists, Draft, cold_top, network_scorer
from offchart._inputs.api import read_interactions
from offchart._inputs.items import read_items
from offchart._ranking.lists import Lists, union
from offchart._ranking.ranker import Ranker
from offchart._rerankers.prices import Prices
from offchart._rerankers.protocol import Fix, Top
from offchart._rerankers.spec import parse_fix
from offchart._scorers.api import as_scorer, is_spec
from offchart._scorers.baselines import popular
from offchart._scorers.protocol import Scorer
from offchart._tables.output import Coded

_SOURCES = np.array(["first", "second", "popular"], object)


@log_or_train
def recommend(
    train: LogLike,
    model: Any,
    *,
    fix: Fix | str | None = None,
    n: int = 10,
    repeats: bool = False,
    dial: Any = None,
    dial_col: str | None = None,
    second: Scorer | Neighbors | str | None = None,
    cold_slots: int = 0,
    fill: bool = False,
    explain: bool = False,
    items: Any = None,
    seed: int = 0,
) -> Lists:
    """Return each user's top `n`.

    Args:
        train: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        fix: A fix, its SPEC, or a `Policy`.
        repeats: Allow items that the user already has.
        dial: Each user's share of the fix, from 0 to 1: a mapping, a table, or "taste" for their
            own taste for the tail. `dial_col` names the table's column.
        second: A scorer or an item network that continues the lists that the first leaves short.
        cold_slots: Give this many of each list's last slots to the second source's best items among
            those that the first scores for nobody.
        fill: Fill lists that are still short with the most popular items.
        explain: Add the column `because`: the user's own item behind each kNN recommendation.
        items: A table of items, for `because_name` and for prices by one of its columns.
    """
    fix = _checked_fix(fix, items, dial, dial_col)
    check_count("n", n)
    check_count("cold_slots", cold_slots, least=0)
    if cold_slots and (second is None or cold_slots > n):
        raise InputError(f"Cold slots need a second source to fill them, and can be at most {n}.")
    log = read_interactions(train)
    names = None if items is None else read_items(items)
    first = Ranker(log, as_scorer(log, model, seed=seed), n=n, repeats=repeats)
    rankers = [first]
    if second is not None:
        other = network_scorer(log, second) if isinstance(second, Neighbors) else second
        rankers.append(Ranker(log, as_scorer(log, other, seed=seed), n=n, repeats=repeats))
    if explain and not any(each.scorer.knn for each in rankers):
        raise InputError("Only the lists of item-knn, user-knn or a network can be explained.")
    if fix is None or dial is None:
        top = first.top(fix)
    else:
        top = dialed_top(first, fix, dials_of(first, dial, dial_col))
    lists = Lists(first.user_ids, first.item_ids, top)
    notes = _too_shallow(first) if fix else []
    if second is not None or fill or explain:
        draft, notes = _merge(rankers, top, cold_slots, fill=fill, explain=explain)
        extra = {"source": Coded(_SOURCES, draft.origins)} if second is not None or fill else {}
        if explain:
            extra["because"] = Coded(draft.item_ids.labels, draft.reasons)
        if explain and names is not None:
            named = np.array(names.names_for(draft.item_ids), object)
            extra["because_name"] = Coded(named, draft.reasons)
        lists = AnnotatedLists(draft.user_ids, draft.item_ids, draft.top, (), extra)
    notes += _shortfalls(first, lists, fill=fill)
    if isinstance(fix, Policy):
        notes += _untuned(fix, model, n)
    if items is not None and not (explain or (isinstance(fix, Prices) and fix.by)):
        notes.append("The item table was not used: it serves --explain and prices:by=COLUMN.")
    return replace(lists, notes=distinct(log.notes, *(each.notes for each in rankers), notes))


def _checked_fix(fix: Fix | str | None, items: Any, dial: Any, dial_col: str | None) -> Fix | None:
    fix = parse_fix(fix) if isinstance(fix, str) else fix
    if not isinstance(fix, Fix | None):
        raise InputError(
            f"A {type(fix).__name__} is not a fix. Give one such as Prices(strength=0.3), a "
            "tuning's policy, or read_policy(folder)."
        )
    if dial is not None and fix is None:
        raise InputError("A dial sets each user's share of a fix. Give --fix or --policy too.")
    if dial_col is not None and dial is None:
        raise InputError("--dial-col names a column of the table that --dial gives. Give that too.")
    if isinstance(fix, Prices) and fix.by and fix.items is None:
        fix = replace(fix, items=items)
    return fix


def _merge(
    rankers: list[Ranker], top: Top, cold_slots: int, *, fill: bool, explain: bool
) -> tuple[Draft, list[str]]:
    first, *others = rankers
    log, notes = first.train, []
    sources: list[Ranker | Interactions] = [*rankers, log] if fill else [*rankers]
    users = union(*(each.user_ids for each in sources))
    check_memory(60 * len(users) * first.n, "Merging the lists", "Ask for shorter ones.")
    draft = Draft(users, union(*(each.item_ids for each in sources)), first.n, explain=explain)
    draft.extend(first, top, 0)
    for second in others:
        if cold_slots:
            cold = cold_top(first, second, cold_slots)
            draft.make_room(second, cold)
            slots = counted(draft.extend(second, cold, 1), "slot")
            notes.append(f"Items that the first source scores for nobody got {slots}.")
        slots = counted(draft.extend(second, second.top(), 1), "slot")
        notes.append(f"The second source filled {slots} of short or missing lists.")
    if fill:
        charts = replace(popular(log), user_ids=users)
        last = Ranker(log, charts, n=first.n, repeats=first.repeats)
        slots = counted(draft.extend(last, last.top(), 2), "slot")
        notes.append(f"Popular items filled {slots} of short or missing lists.")
    return draft, notes


def _untuned(policy: Policy, model: Any, n: int) -> list[str]:
    """Say where a policy is used otherwise than it was tuned."""
    manifest, notes = policy._manifest, []
    tuned = manifest.provenance.settings.get("model")
    if tuned and is_spec(model) and model != tuned:
        notes.append(f"The policy was tuned on the scores of {tuned}, and these are from {model}.")
    if n != manifest.n:
        notes.append(f"The policy was tuned for lists of {manifest.n}, and these have {n}.")
    return [f"{note} Its cost may differ: tune again to measure it." for note in notes]


def _too_shallow(ranker: Ranker) -> list[str]:
    export = ranker.scorer.export
    if not export or export.longest > ranker.n:
        return []
    return [
        f"{export.source.name} is too shallow to re-rank: the fix can reorder each list, but add "
        f"nothing to it. Export each user's top {20 * ranker.n:,} or more."
    ]


def _shortfalls(ranker: Ranker, lists: Lists, *, fill: bool) -> list[str]:
    lengths = (lists._top.items >= 0).sum(axis=1)
    missing = int((lengths == 0).sum() + (lists._user_ids.find(ranker.train.user_ids) < 0).sum())
    short = int(((lengths > 0) & (lengths < ranker.n)).sum())
    faults = [f"{counted(missing, 'user')} got no list"] if missing else []
    if short:
        faults.append(f"{counted(short, 'user')} got a short list, of fewer than {ranker.n} items")
    why = "The catalogue has no more." if fill else "--fill adds popular items to such lists."
    return [f"{' and '.join(faults)}. {why}"] if faults else []
