"""Top-N lists from any recommender, under any fix."""

from dataclasses import replace

import numpy as np

from offchart._base.errors import InputError, check_count, option
from offchart._base.memory import check_memory
from offchart._base.notes import distinct, warning
from offchart._base.reading import Reading, for_side_table
from offchart._base.words import counted
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.dataset import Data, read_data
from offchart._data.interactions import Interactions
from offchart._data.neighbors import Neighbors
from offchart._data.tables.output import Coded
from offchart._fixes.candidates import Top
from offchart._fixes.protocol import EvensOut, Fix
from offchart._fixes.rule import LiveRule, PlainRule, Rule
from offchart._fixes.spec import parse_fix
from offchart._models.api import as_scorer
from offchart._models.baselines import popular
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.allocation import meet_quotas, quota_depth
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.business import BusinessRules, read_rules
from offchart._ranking.lists import Lists, union
from offchart._ranking.live import serve_in_turn
from offchart._ranking.quotas import QuotaLike, Quotas, read_quotas
from offchart._ranking.ranker import Ranker
from offchart._recommend.dial import DialLike, Dials, dialed_top, dials_of
from offchart._recommend.remarks import missed_quotas, shortfalls, too_shallow
from offchart._recommend.sources import AnnotatedLists, Draft, cold_top, network_scorer
from offchart._serve.batch import Overrides, check_needs, ready_for
from offchart._serve.fitting import replacing, todays_quotas
from offchart._serve.policy import Policy

_SOURCES = np.array(["first", "second", "popular"], object)


def recommend(
    log: LogLike,
    model: ModelLike,
    *,
    fix: Fix | str | None = None,
    n: int | None = None,
    repeats: bool | None = None,
    live: bool = False,
    catalog: IdsLike | None = None,
    exclude: ExcludeLike | None = None,
    items: TableLike | None = None,
    by: ColumnName | None = None,
    cap_by: ColumnName | None = None,
    quota: QuotaLike | None = None,
    max_per_list: int | None = None,
    dial: DialLike | None = None,
    dial_col: str | None = None,
    second: ModelLike | Neighbors | None = None,
    cold_slots: int = 0,
    fill: bool = False,
    explain: bool = False,
    small_batch: bool = False,
    force: bool = False,
    seed: int = 0,
    reading: Reading | None = None,
) -> Lists:
    """Return each user's top `n`.

    A policy brings the business rules that it was tuned with. It raises `WithheldError` where the
    scores have drifted, the export is cut short or the policy is stale.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        fix: A fix, its SPEC, or a `Policy`.
        n: The length of each list: by default the policy's, or 10.
        repeats: Allow items that the user already has: by default as the policy does, or not.
        live: Serve the users one after another as `Policy.live` would, counting what is shown.
        catalog: The only items that may be shown: ids, or a file or a table of them.
        exclude: Items, or (user, item) pairs, that may not be shown, in the same forms.
        items: A table of items, for `by`, for `because_name`, and for a fix with its own `by`.
        by: The column of `items` that holds the groups for `quota` and `max_per_list`.
        cap_by: The same, as `tune` takes it. It wins over `by`.
        quota: A floor and a cap on groups' shares of all slots: a table with the groups,
            min_share and max_share, or a mapping such as `{"jazz": (0.1, None)}`.
        max_per_list: The most items of one group in a list.
        dial: Each user's share of the fix, from 0 to 1: a mapping, a table, or "taste" for their
            own taste for the tail.
        dial_col: The column of that table.
        second: A scorer or an item network that continues the lists that the first leaves short.
        cold_slots: Give this many of each list's last slots to the second source's best items among
            those that the first scores for nobody.
        fill: Fill lists that are still short with the most popular items.
        explain: Add the column `because`: the user's own item behind each kNN recommendation.
        small_batch: The export is meant to have far fewer users than the policy was tuned on.
        force: Serve a policy whatever its check says. Unusual requests still keep their order.
        seed: The seed of a SPEC's model.
        reading: How to read the log.

    Returns:
        The lists, as a table of `user,item,rank,score`, with notes on what was assumed.

    Example:
        >>> lists = oc.recommend("train.csv", "top200.csv", fix="prices:strength=0.4", n=5)
        >>> list(lists.to_pandas())
        ['user', 'item', 'rank', 'score']
    """
    data = read_data(log, items=items, reading=reading)
    table, fix = data.items, _checked_fix(fix, data.items, dial, dial_col, live=live)
    rules = read_rules(
        data, n=10 if n is None else n, repeats=bool(repeats), catalog=catalog, exclude=exclude
    )
    groups = table, by if cap_by is None else cap_by, quota, max_per_list, data.reading
    notes: list[str] = []
    if isinstance(fix, Policy):
        rules, notes = _with_rules_of(fix, rules, n, repeats)
        rules = replace(rules, quotas=todays_quotas(fix.contents, *groups))
        live = live or isinstance(fix.contents.manifest.rule, PlainRule)
        if not force:
            check_needs(fix.contents, rules)
    else:
        rules = replace(rules, quotas=read_quotas(*groups))
    _check_sources(second is not None, cold_slots, rules, fill=fill)
    rankers = _rankers(data, rules, model, second, seed)
    first = rankers[0]
    if explain and not any(each.scorer.knn for each in rankers):
        raise InputError("Only the lists of item-knn, user-knn or a network can be explained.")
    if isinstance(fix, Policy):
        fix = Policy(ready_for(fix.contents, first, Overrides(force, small_batch), live=live))
    quotas = rules.quotas_for(first)
    dials = None if dial is None else dials_of(first, dial, dial_col, for_side_table(reading))
    notes += too_shallow(first) if fix or quotas else []
    top = _live(first, fix, dials, quotas) if fix and live else _batch(first, fix, dials, quotas)
    if live and quotas:
        notes += missed_quotas(top, quotas)
    user_ids, lists = first.user_ids, Lists(first.user_ids, first.item_ids, top)
    if second is not None or fill or explain:
        draft, merged = _merge(rankers, top, cold_slots, fill=fill, explain=explain)
        extra = {"source": Coded(_SOURCES, draft.origins)} if second is not None or fill else {}
        if explain:
            extra["because"] = draft.item_ids.column(draft.reasons)
        if explain and table is not None:
            named = np.array(table.names_for(draft.item_ids), object)
            extra["because_name"] = Coded(named, draft.reasons)
        user_ids, top, notes = draft.user_ids, draft.top, notes + merged
        lists = AnnotatedLists(user_ids, draft.item_ids, top, _extra=extra)
    notes += shortfalls(first, user_ids, top, quotas, fill=fill)
    sources = data.sources | rules.sources | input_sources(recs=first.scorer)
    sources |= input_sources(second=rankers[-1].scorer) if len(rankers) > 1 else {}
    sources |= {"second": second.source} if isinstance(second, Neighbors) else {}
    all_notes = distinct(data.notes, *(each.notes for each in rankers), notes)
    return replace(lists, notes=all_notes, sources=sources)


def _with_rules_of(
    policy: Policy, rules: BusinessRules, n: int | None, repeats: bool | None
) -> tuple[BusinessRules, list[str]]:
    """Return the rules with a policy's own length and repeats, unless others were asked for."""
    manifest = policy.contents.manifest
    tuned = {"n": (n, manifest.n), "repeats": (repeats, manifest.business_rules.repeats)}
    notes = [replacing(name) for name, (given, own) in tuned.items() if given not in (None, own)]
    repeats = manifest.business_rules.repeats if repeats is None else repeats
    return replace(rules, n=n or manifest.n, repeats=repeats), notes


def _rankers(
    data: Data,
    rules: BusinessRules,
    model: ModelLike,
    second: ModelLike | Neighbors | None,
    seed: int,
) -> list[Ranker]:
    models = [model]
    if second is not None:
        models.append(network_scorer(data.log, second) if isinstance(second, Neighbors) else second)
    scorers = (as_scorer(data.log, each, seed=seed, reading=data.reading) for each in models)
    return [rules.ranker(data.log, each) for each in scorers]


def _batch(ranker: Ranker, fix: Fix | None, dials: Dials | None, quotas: Quotas | None) -> Top:
    depth = quota_depth(ranker) if quotas else None
    if fix and dials is not None:
        top = dialed_top(ranker, fix, dials, depth)
    else:
        top = ranker.top(fix) if depth is None else ranker.deep_top(fix, depth)
    top = meet_quotas(top, quotas, ranker.n) if quotas else top
    return top if fix else ranker.with_own_scores(top)


def _live(ranker: Ranker, fix: Fix, dials: Dials | None, quotas: Quotas | None) -> Top:
    rule = fix.fit_live(ranker)
    if rule is None and isinstance(frozen := fix.fit(ranker), Rule):
        ranker.notes.append(
            warning("This fix has no live rule, so it ranks live as it does frozen.")
        )
        rule = LiveRule(fix=str(fix), worth=frozen, strength=0, catalogue=len(ranker.item_ids))
    return (
        serve_in_turn(rule, ranker, quotas, dials) if rule else _batch(ranker, None, None, quotas)
    )


def _checked_fix(
    fix: Fix | str | None,
    items: TableLike | None,
    dial: DialLike | None,
    dial_col: str | None,
    *,
    live: bool,
) -> Fix | None:
    fix = parse_fix(fix) if isinstance(fix, str) else fix
    if not isinstance(fix, Fix | None):
        raise InputError(
            f"A {type(fix).__name__} is not a fix. Give one such as Prices(strength=0.3), a "
            "tuning's policy, or read_policy(folder)."
        )
    either = option("fix", "--fix or --policy")
    if dial is not None and fix is None:
        raise InputError(f"A dial sets each user's share of a fix. Give {either} too.")
    if live and not (fix and fix.ships):
        raise InputError(
            f"{option('live')} serves a policy, or a fix that can be one, such as prices. "
            f"Give it with {either}."
        )
    if dial_col is not None and dial is None:
        raise InputError(
            f"{option('dial_col')} names a column of the table that {option('dial')} gives. "
            "Give that too."
        )
    if isinstance(fix, EvensOut) and fix.by and fix.items is None:
        fix = replace(fix, items=items)
    return fix


def _check_sources(second: bool, cold_slots: int, rules: BusinessRules, *, fill: bool) -> None:
    n = rules.n
    check_count("cold_slots", cold_slots, least=0)
    if cold_slots and (not second or cold_slots > n):
        raise InputError(f"Cold slots need a second source to fill them, and can be at most {n}.")
    if rules.quotas and (second or fill):
        raise InputError(
            f"{option('quota')} and {option('max_per_list')} choose among one recommender's "
            f"candidates, and items from {option('fill')} or a second source would break them. "
            "Write deep lists with those first, and apply the rules to that file."
        )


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
        last = Ranker(log, charts, n=first.n, repeats=first.repeats, allowed=first.allowed)
        slots = counted(draft.extend(last, last.top(), 2), "slot")
        notes.append(f"Popular items filled {slots} of short or missing lists.")
    return draft, notes
