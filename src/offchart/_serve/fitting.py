"""From fixes to the contents of a policy, and from those to the same fixes again."""

from dataclasses import replace

from offchart._base.errors import InputError
from offchart._data.arguments import TableLike
from offchart._data.records import Provenance
from offchart._fixes.chance import Chance, LearntChance
from offchart._fixes.payers import EvensOut
from offchart._fixes.protocol import Fix, fit, fit_live
from offchart._fixes.spec import parse_fix
from offchart._ranking.ranker import Ranker
from offchart._serve.drift import profile_of
from offchart._serve.manifest import NO_FIX, Contents, Manifest, store_rule
from offchart._serve.rules.chance import ChanceRule, StoredChance
from offchart._serve.rules.live import store_live


def fit_contents(
    fix: Fix | None, live: Fix | None, ranker: Ranker, provenance: Provenance
) -> Contents | None:
    """Fit a frozen and a live fix. Return None if the first is batch only, or neither acts."""
    frozen = None if fix is None else fit(fix, ranker)
    counting = None if live is None else fit_live(live, ranker)
    stored = store_rule(frozen)
    if stored is None or (frozen is None and counting is None):
        return None
    (rule, table), items = stored, len(ranker.item_ids)
    live_rule, live_table = store_live(counting, str(live), items) if counting else (None, {})
    manifest = Manifest(
        fix=NO_FIX if frozen is None else str(fix),
        n=ranker.n,
        items=items,
        rule=rule,
        live=live_rule,
        provenance=provenance,
    )
    contents = Contents(manifest, ranker.item_ids, {**table, **live_table})
    profiled = manifest.model_copy(update={"fitted_on": profile_of(contents, ranker)})
    return replace(contents, manifest=profiled)


def refit_contents(
    old: Contents, ranker: Ranker, provenance: Provenance, items: TableLike | None
) -> Contents:
    """Fit a policy's own fixes again, with the chance of a hit as it was learnt."""
    manifest, rule, live = old.manifest, old.manifest.rule, old.manifest.live
    fix = _fix(manifest.fix, rule.chance if isinstance(rule, ChanceRule) else None, old, items)
    live_fix = _fix(live.fix, live.worth, old, items) if live else None
    contents = fit_contents(fix, live_fix, ranker, provenance)
    if contents is None:
        raise InputError(f"{manifest.fix} cannot be stored as a policy. Run tune again.")
    return contents


def _fix(spec: str, learnt: object, old: Contents, items: TableLike | None) -> Fix | None:
    if spec == NO_FIX:
        return None
    fix = parse_fix(spec)
    if isinstance(fix, Chance) and isinstance(learnt, StoredChance):
        fix = LearntChance(**vars(fix), weights=learnt.fitted(old.table).weights)
    if isinstance(fix, EvensOut) and fix.by and items is not None:
        fix = replace(fix, items=items)
    return fix
