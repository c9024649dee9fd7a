"""From fitted rules to the contents of a policy, and from a policy to the rules for a batch."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._data.arguments import ColumnName
from offchart._data.ids import Ids
from offchart._data.inputs.groups import Grouping
from offchart._data.inputs.items import ItemTable
from offchart._data.records import Provenance
from offchart._data.sparse import csr, entry_places, entry_rows, row_pointers
from offchart._fixes.candidates import GAP_DEPTH
from offchart._fixes.guard import Guard, fit_guard
from offchart._fixes.protocol import EvensOut, Evidence, Fix
from offchart._fixes.rule import LiveRule, PlainRule, Rule
from offchart._fixes.spec import parse_fix
from offchart._ranking.allocation import quota_bonuses, quota_depth
from offchart._ranking.business import BusinessRules
from offchart._ranking.lists import union
from offchart._ranking.quotas import Grouped, QuotaLike, Quotas, read_quotas
from offchart._ranking.ranker import Ranker
from offchart._serve.drift import profile_of
from offchart._serve.manifest import NO_FIX, Contents, Manifest, Needed, StoredRules
from offchart._serve.profile import MOST_SAMPLED

SomeRule = TypeVar("SomeRule", bound=Rule)
_USERS_FOR_BONUSES = 30_000


class Rules(NamedTuple):
    """The rules of a policy, with the SPEC of the frozen one. Either may be None, for no change."""

    fix: str = NO_FIX
    frozen: Rule | None = None
    live: LiveRule | None = None


def guarded(
    rule: SomeRule, fitted_on: Evidence, served: Evidence, *, strays: bool = True
) -> SomeRule:
    """Return a rule that leaves alone any request unlike those of all items, or of those served."""
    depth, blind_to = min(rule.depth or GAP_DEPTH, GAP_DEPTH), frozenset(rule.blind_to())

    def fit() -> Guard:
        sources = [fitted_on] if served is fitted_on else [fitted_on, served]
        samples = [each.sample(max(depth, each.n), MOST_SAMPLED) for each in sources]
        return fit_guard(samples, depth, blind_to, strays=strays)

    return rule.changed(guard=served.remembered(("guard", depth, blind_to, strays), fit))


def frozen_rule(fix: Fix, fitted_on: Evidence, served: Evidence) -> Rule | None:
    """Return the frozen rule that a policy of a fix has.

    Args:
        fitted_on: The scores with every item available, so that one that is out of stock today
            gets its ordinary share when it is back. `served` has only what may be shown.
    """
    rule = fix.fit(fitted_on)
    if not isinstance(rule, Rule | None):
        raise InputError(f"{fix} works only in a batch, and cannot be a policy.")
    return rule and guarded(rule, fitted_on, served)


def live_rule(fix: Fix, fitted_on: Evidence, served: Evidence) -> LiveRule | None:
    """Return the live rule that a policy of a fix has, if it has one."""
    rule = fix.fit_live(fitted_on)
    return rule and rule.changed(worth=guarded(rule.worth, fitted_on, served))


def fit_rules(frozen: Fix | None, live: Fix | None, ranker: Ranker) -> Rules:
    """Fit a fix for frozen serving and another for live serving."""
    whole = ranker.unrestricted
    rule = frozen_rule(frozen, whole, ranker) if frozen else None
    return Rules(
        str(frozen) if rule else NO_FIX, rule, live_rule(live, whole, ranker) if live else None
    )


def contents_of(
    rules: Rules,
    ranker: Ranker,
    business: BusinessRules,
    provenance: Provenance,
    tuned_until: float | None = None,
) -> Contents:
    """Return the policy of rules that were fitted on a ranker.

    Args:
        tuned_until: In Unix seconds, the end of the data that their cost was measured on.
    """
    ids = union(ranker.item_ids, business.quotas.item_ids) if business.quotas else ranker.item_ids
    manifest = Manifest(
        fix=rules.fix,
        surface="users" if ranker.views is None else "network",
        n=ranker.n,
        items=len(ranker.item_ids),
        rule=rules.frozen or PlainRule(),
        live=rules.live,
        business_rules=_stored_rules(business, rules.frozen, ranker, ids),
        provenance=provenance,
        tuned_until=None if tuned_until is None else datetime.fromtimestamp(tuned_until, UTC),
    )
    contents = Contents(manifest, ids)
    return contents.changed(fitted_on=profile_of(contents, ranker))


def _stored_rules(
    business: BusinessRules, rule: Rule | None, ranker: Ranker, ids: Ids
) -> StoredRules:
    allowed = business.allowed
    given: dict[Needed, object] = {"catalog": allowed.catalog, "exclude": allowed.excluded}
    stored = StoredRules(
        repeats=business.repeats, needs=tuple(name for name in given if given[name] is not None)
    )
    if business.quotas is None:
        return stored
    quotas, bonuses = business.quotas.for_items(ids), np.zeros(len(business.quotas.groups))
    if (quotas.bounded & (quotas.caps > 0)).any():
        rows = np.argsort(ranker.user_ids.tie_rank)[:_USERS_FOR_BONUSES]
        candidates = ranker.deep_top(rule, quota_depth(ranker), rows)
        bonuses = quota_bonuses(candidates, quotas.for_items(ranker.item_ids), ranker.n)
    starts = quotas.shares.indptr
    groups = np.full((max(np.diff(starts).max(), 1), len(ids)), -1.0)
    groups[entry_places(starts), entry_rows(starts)] = quotas.shares.indices
    stored = stored.changed(
        column=quotas.column,
        groups=tuple(quotas.groups),
        most_groups=len(groups),
        bounds=quotas.bounds,
        max_per_list=quotas.max_per_list,
    )
    columns = {
        "banned": quotas.banned * 1.0,
        "bonus": quotas.shares @ bonuses,
        "fitted": (np.arange(len(ids)) < len(ranker.item_ids)) * 1.0,
    }
    return stored.with_table(dict(zip(stored.group_columns, groups, strict=True)) | columns)


def refitted(old: Contents, ranker: Ranker, items: ItemTable | None) -> Rules:
    """Fit a policy's own fixes again, with whatever they learnt from test data."""

    def fix_of(spec: str, rule: Rule) -> Fix | None:
        fix = None if spec == NO_FIX else parse_fix(spec)
        if isinstance(fix, EvensOut) and fix.by and items is not None:
            fix = replace(fix, items=items)
        return fix.with_learnt(rule.learnt()) if fix and rule.learnt() else fix

    manifest, live = old.manifest, old.manifest.live
    return fit_rules(
        fix_of(manifest.fix, manifest.rule), fix_of(live.fix, live.worth) if live else None, ranker
    )


def with_todays_quantiles(contents: Contents, ranker: Ranker, *, live: bool) -> Contents | None:
    """Return a policy for a batch of rescaled scores, if its rule needs only their order."""
    manifest, whole = contents.manifest, ranker.unrestricted
    counting = manifest.live if live else None
    sample = whole.sample(contents.checked_depth, MOST_SAMPLED)
    frozen = manifest.rule.for_scores(sample)
    worth = counting.worth.for_scores(sample) if counting else None
    if (worth if counting else frozen) is None:
        return None
    # Where no user was a stray, none becomes one by the form of the scores.
    left = manifest.fitted_on and manifest.fitted_on.served.signals.get("fallbacks")
    guard = partial(guarded, fitted_on=whole, served=ranker, strays=bool(left and left.mean))
    changed = {"rule": guard(frozen)} if frozen else {}
    if counting and worth:
        return contents.changed(**changed, live=counting.changed(worth=guard(worth)))
    return contents.changed(**changed)


def todays_quotas(
    contents: Contents,
    items: ItemTable | None,
    by: ColumnName | None,
    quota: QuotaLike | None,
    max_per_list: int | None,
    reading: Reading | None = None,
) -> Quotas | None:
    """Return a policy's quotas, with today's groups and with any rule that replaces its own."""
    stored = contents.manifest.business_rules
    if stored.column is None:
        return read_quotas(items, by, quota, max_per_list, reading)
    own = stored.column.removeprefix("column ")
    column = own if by is None or (quota is None and max_per_list is None) else by
    is_same = str(column).casefold() == own.casefold()
    if not is_same and (
        (stored.bounds and quota is None) or (stored.max_per_list and not max_per_list)
    ):
        raise InputError(
            f'The policy holds rules on "{stored.column}", and rules on "{column}" would drop '
            f"them: quotas and caps share one column. Tune again with {option('cap_by')}."
        )
    table = _stored_groups(contents) if items is None and is_same else items
    bounds = stored.bounds if quota is None else quota
    quotas = read_quotas(table, column, bounds, max_per_list or stored.max_per_list, reading)
    assert quotas
    replaced = {
        "quota": quota is not None and (not is_same or quotas.bounds != stored.bounds),
        "max_per_list": max_per_list not in (None, stored.max_per_list),
    }
    notes = [replacing(name) for name in replaced if replaced[name]]
    return replace(quotas, notes=(*quotas.notes, *notes))


def replacing(keyword: str) -> str:
    """Return the warning that a business rule is not the one that a policy was tuned with."""
    text = "replaces what the policy was tuned with, so its cost may differ. Tune again to know it."
    return warning(f"{option(keyword)} {text}")


def _stored_groups(contents: Contents) -> Grouped:
    stored = contents.manifest.business_rules
    groups = stored.groups_of_rows[:-1]
    sizes = np.count_nonzero(groups >= 0, axis=1)
    shares = csr(
        row_pointers(sizes), groups[groups >= 0], 1 / np.repeat(sizes, sizes), len(stored.groups)
    )
    return Grouped(contents.ids, Grouping(str(stored.column), Ids(stored.groups), shares, ()))
