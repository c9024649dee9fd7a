"""Top-N lists from any recommender, under any fix."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from offchart._base.errors import InputError, option
from offchart._base.notes import distinct, warning
from offchart._base.reading import Reading, for_network, for_side_table
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.dataset import read_data
from offchart._data.inputs.api import read_network
from offchart._data.neighbors import Neighbors
from offchart._fixes.candidates import Top
from offchart._fixes.protocol import EvensOut, Fix
from offchart._fixes.rule import LiveRule, PlainRule, Rule
from offchart._fixes.spec import parse_fix
from offchart._launch.launcher import read_launcher
from offchart._launch.reach import SecondLike, read_second, second_sources
from offchart._launch.releases import LaunchLike
from offchart._launch.slots import Slots
from offchart._models.api import as_scorer
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.allocation import meet_quotas, quota_depth
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.blocks import blocks_of
from offchart._ranking.business import BusinessRules, read_rules
from offchart._ranking.live import serve_in_turn
from offchart._ranking.pages import page_ranker
from offchart._ranking.quotas import QuotaLike, Quotas, read_quotas
from offchart._ranking.ranker import LONGEST_LIST, Ranker
from offchart._recommend.dial import DialLike, Dials, dialed_top, dials_of
from offchart._recommend.remarks import missed_quotas, shortfalls, too_shallow
from offchart._recommend.sources import SECOND, Draft, Recommendations
from offchart._serve.batch import Overrides, check_needs, ready_for
from offchart._serve.fitting import replacing, todays_quotas
from offchart._serve.policy import Policy

_USUAL_N = 200


def recommend(
    log: LogLike,
    model: ModelLike | Neighbors | None = None,
    *,
    network: TableLike | None = None,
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
    second: SecondLike | None = None,
    launch: LaunchLike | None = None,
    launch_slots: int | None = None,
    cold_slots: int = 0,
    fill: bool = False,
    explain: bool = False,
    small_batch: bool = False,
    force: bool = False,
    seed: int = 0,
    reading: Reading | None = None,
) -> Recommendations:
    """Return each user's top `n`.

    A policy brings the business rules that it was tuned with. It raises `WithheldError` where the
    scores have drifted, the export is cut short or the policy is stale.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        network: In place of `model`, similar items as `read_network` takes or returns them. Each
            item's page then gets a list, as `source,target,rank,score`.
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
        second: A scorer, an item network, or items' vectors as `(ids, matrix)` or an .npz file. It
            finds the users of new items. With no `launch`, it also continues short lists.
        launch: New items, each of which gets exactly its slots: a table with `item` and perhaps
            `release_date` and `slots`, their ids, or a mapping from each to its slots.
        launch_slots: The slots of a new item that has no number of its own. By default, 100.
        cold_slots: The most new items in a list, by default 1. With no `launch`, the slots of each
            list that all items with no history share.
        fill: Fill lists that are still short with the most popular items.
        explain: Add the column `because`: the user's own item behind each kNN recommendation.
        small_batch: The export is meant to have far fewer users than the policy was tuned on.
        force: Serve a policy whatever its check says. Unusual requests still keep their order.
        seed: The seed of a SPEC's model.
        reading: How to read the log.

    Returns:
        The lists, as a table of `user,item,rank,score`, with `notes` and `launches`.

    Example:
        >>> lists = oc.recommend("train.csv", "top200.csv", fix="prices:strength=0.4", n=5)
        >>> list(lists.to_pandas())
        ['user', 'item', 'rank', 'score']
    """
    for_users: dict[str, object] = {"dial": dial, "second": second, "launch": launch}
    for_users |= {
        "cold_slots": cold_slots or None,
        "fill": fill or None,
        "explain": explain or None,
    }
    graph = _network_in(model, network, reading, for_users)
    data = read_data(log, items=items, reading=reading)
    fix = _checked_fix(fix, data.items, dial, dial_col, live=live)
    rules = read_rules(
        data, n=10 if n is None else n, repeats=bool(repeats), catalog=catalog, exclude=exclude
    )
    groups = data.items, by if cap_by is None else cap_by, quota, max_per_list, data.reading
    notes: list[str] = []
    if isinstance(fix, Policy):
        rules, notes = _with_rules_of(fix, rules, n, repeats)
        rules = replace(rules, quotas=todays_quotas(fix.contents, *groups))
        live = live or isinstance(fix.contents.manifest.rule, PlainRule)
        if not force:
            check_needs(fix.contents, rules)
    else:
        rules = replace(rules, quotas=read_quotas(*groups))
    other = None if second is None else read_second(second, data.reading)
    launcher = read_launcher(launch, launch_slots, other, cold_slots, reading=reading, seed=seed)
    _check_fillers(rules, fill or (other is not None and launcher is None))

    if graph is None:
        scorer = as_scorer(data.log, model, seed=seed, reading=data.reading)
        own = launcher.held_back(rules) if launcher else rules
        if not (fill or launcher or other) and own.n <= LONGEST_LIST:
            # Lists are held in an array, which need not be far wider than the longest can be.
            own = replace(own, n=min(own.n, max(blocks_of(scorer).longest, _USUAL_N)))
        first = own.ranker(data.log, scorer)
    else:
        first = page_ranker(data.log, graph, rules)
    if isinstance(fix, Policy):
        fix = Policy(ready_for(fix.contents, first, Overrides(force, small_batch), live=live))
    slots = launcher.choose(first, rules.quotas) if launcher else None
    dials = None if dial is None else dials_of(first, dial, dial_col, for_side_table(reading))
    if isinstance(fix, Policy) and fix.contents.manifest.arms:
        # A policy of `run` is not for its holdout, and while it is a trial it is for few users.
        in_fix = np.array([fix.arm(user) == "fix" for user in first.user_ids], np.float64)
        dials = in_fix if dials is None else dials * in_fix
    draft = _first_lists(first, fix, dials, rules.quotas_for(first), slots, live=live)
    launches = slots.launches(draft.top) if slots else ()

    if other is not None:
        draft.use_second(other, launcher, seed, may_continue=not rules.quotas, explain=explain)
    if fill:
        draft.fill()
    if explain:
        draft.explain(data.items)
    if graph is None:  # A page with few links is ordinary.
        draft.notes += shortfalls(first, draft.user_ids, draft.top, rules, fill=fill)
    sources = input_sources(recs=first.scorer) if graph is None else {"network": graph.source}
    sources |= launcher.sources if launcher else second_sources(other)
    return replace(
        draft.lists(),
        notes=distinct(data.notes, first.notes, notes, draft.notes),
        sources=data.sources | rules.sources | sources,
        launches=launches,
    )


def _network_in(
    model: object,
    network: TableLike | None,
    reading: Reading | None,
    for_users: Mapping[str, object],
) -> Neighbors | None:
    """Return the network whose pages get the lists, or None if a recommender's users do."""
    if (model is None) == (network is None):
        raise InputError(f"Give either a recommender or {option('network')}.")
    if network is None and not isinstance(model, Neighbors):
        return None
    if name := next((name for name, given in for_users.items() if given is not None), None):
        what = "A second source" if name == "second" else option(name)
        raise InputError(f"{what} is for users' lists, and not for a network's. Leave it out.")
    if isinstance(model, Neighbors):
        return model
    assert network is not None
    return read_network(network, reading=for_network(reading))


def _with_rules_of(
    policy: Policy, rules: BusinessRules, n: int | None, repeats: bool | None
) -> tuple[BusinessRules, list[str]]:
    """Return the rules with a policy's own length and repeats, unless others were asked for."""
    manifest = policy.contents.manifest
    tuned = {"n": (n, manifest.n), "repeats": (repeats, manifest.business_rules.repeats)}
    notes = [replacing(name) for name, (given, own) in tuned.items() if given not in (None, own)]
    repeats = manifest.business_rules.repeats if repeats is None else repeats
    return replace(rules, n=n or manifest.n, repeats=repeats), notes


def _first_lists(
    ranker: Ranker,
    fix: Fix | None,
    dials: Dials | None,
    quotas: Quotas | None,
    slots: Slots | None,
    *,
    live: bool,
) -> Draft:
    """Return the recommender's lists under the fix and the quotas, with any new items."""
    served = _live(ranker, fix, dials, quotas) if fix and live else None
    top, given = served or _candidates(ranker, fix, dials, quotas), None
    if slots:
        top, given = slots.make_room(top, live=bool(served))
    elif quotas and not served:
        top = meet_quotas(top, quotas, ranker.n)
    draft = Draft(ranker, top if fix else ranker.with_own_scores(top))
    if slots and given:
        draft.extend(ranker.user_ids, slots.item_ids, given, SECOND)
        draft.notes += slots.notes
        quotas = slots.quotas
    draft.notes += too_shallow(ranker) if fix or quotas else []
    draft.notes += missed_quotas(draft.top, quotas) if served and quotas else []
    return draft


def _candidates(ranker: Ranker, fix: Fix | None, dials: Dials | None, quotas: Quotas | None) -> Top:
    """Return each user's list, or under quotas all their candidates, in the order of the fix."""
    depth = quota_depth(ranker) if quotas else None
    if fix and dials is not None:
        return dialed_top(ranker, fix, dials, depth)
    return ranker.top(fix) if depth is None else ranker.deep_top(fix, depth)


def _live(ranker: Ranker, fix: Fix, dials: Dials | None, quotas: Quotas | None) -> Top | None:
    """Return the lists of live serving, or None for a fix that changes nothing."""
    rule = fix.fit_live(ranker)
    if rule is None and isinstance(frozen := fix.fit(ranker), Rule):
        ranker.notes.append(
            warning("This fix has no live rule, so it ranks live as it does frozen.")
        )
        rule = LiveRule(fix=str(fix), worth=frozen, strength=0, catalogue=len(ranker.item_ids))
    return serve_in_turn(rule, ranker, quotas, dials) if rule else None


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


def _check_fillers(rules: BusinessRules, fills_short_lists: bool) -> None:
    if rules.quotas and fills_short_lists:
        raise InputError(
            f"{option('quota')} and {option('max_per_list')} choose among one recommender's "
            f"candidates, and items from {option('fill')} or a second source would break them. "
            "Write deep lists with those first, and apply the rules to that file."
        )
