"""A policy meets today's batch: it is checked, and then served or fitted again, or withheld."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from offchart._base.errors import InputError, WithheldError, option
from offchart._base.notes import distinct, warning
from offchart._base.reading import Reading
from offchart._base.words import counted
from offchart._data.arguments import LogLike
from offchart._data.dataset import Data, read_data
from offchart._data.interactions import Interactions
from offchart._data.records import provenance
from offchart._fixes.prices import PriceRule
from offchart._models.api import as_model, as_scorer, is_spec
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.business import BusinessRules
from offchart._ranking.ranker import Ranker
from offchart._serve.drift import check_batch, is_rescaled, requests_of, switch, withhold
from offchart._serve.fitting import contents_of, refitted, todays_quotas, with_todays_quantiles
from offchart._serve.manifest import Contents
from offchart._serve.profile import MOST_SAMPLED
from offchart._serve.result import PolicyCheck
from offchart._serve.summary import changes

_TODAYS = {
    "catalog": "a catalogue. Give today's",
    "exclude": "exclusions. Give today's, or an empty list if there are none,",
    "quota": "quotas that it does not hold. Give them",
    "max_per_list": "a cap in each list that it does not hold. Give it",
}
# A few strays are expected, and are only counted.
_MOST_QUIET_FALLBACKS = 0.01


class Overrides(NamedTuple):
    """What the user has said should not stop a batch."""

    force: bool = False
    small_batch: bool = False


def check_needs(contents: Contents, rules: BusinessRules) -> None:
    """Refuse a batch that lacks a rule which the policy was tuned with, and cannot hold."""
    quotas = rules.quotas
    given = {
        "catalog": rules.allowed.catalog is not None,
        "exclude": rules.allowed.excluded is not None,
        "quota": quotas and quotas.bounded.any(),
        "max_per_list": quotas and quotas.max_per_list,
    }
    for name in contents.manifest.business_rules.needs:
        if not given[name]:
            raise InputError(
                f"The policy was tuned with {_TODAYS[name]} with {option(name)}. To do without, "
                f"give {switch('force')}."
            )


def ready_for(contents: Contents, ranker: Ranker, overrides: Overrides, *, live: bool) -> Contents:
    """Return a policy as it should serve a batch, or withhold the lists. Notes go to the ranker."""
    checked = partial(check_batch, ranker=ranker, live=live, small_batch=overrides.small_batch)
    check = checked(contents)
    if is_rescaled(contents, requests_of(contents, ranker), check) and (
        adapted := with_todays_quantiles(contents, ranker, live=live)
    ):
        contents, check = adapted, checked(adapted, rescaled=True)
    if not overrides.force:
        withhold(check, "No lists were written")
    elif check.drifted:
        ranker.notes.append(warning(f"The policy does not fit this batch. {changes(check)}"))
    ranker.notes += _fallback_notes(contents, ranker, live=live)
    return contents


def _fallback_notes(contents: Contents, ranker: Ranker, *, live: bool) -> list[str]:
    """Count the requests that keep their order, among the candidates that may be shown."""
    manifest = contents.manifest
    guard = (manifest.live_or_frozen.worth if live else manifest.rule).guard
    sample = ranker.sample(contents.checked_depth, MOST_SAMPLED)
    sample = sample.only(sample.counts > 0)
    if not (guard and len(sample) and (left := np.count_nonzero(guard.unlike(sample)))):
        return []
    text = (
        f"Of {counted(len(sample), 'list')} that were checked, {left:,} keep their plain order: "
        "their candidates are unlike those that the policy was fitted on."
    )
    return [warning(text) if left > max(_MOST_QUIET_FALLBACKS * len(sample), 1) else text]


def check_model(
    contents: Contents,
    model: ModelLike,
    log: LogLike | None,
    reading: Reading | None,
    *,
    small_batch: bool,
) -> PolicyCheck:
    """Do the work of `Policy.check` for a recommender."""
    manifest, scorer = contents.manifest, as_model(model, reading)
    if manifest.fitted_on is None and not isinstance(manifest.rule, PriceRule):
        raise InputError(
            "The policy does not say what scores it was fitted on, as none of format 1 does. "
            "Fit it again with offchart policy refit, and it can be checked from then on."
        )
    if log is not None:
        train = read_data(log, reading=reading).log
    elif isinstance(scorer, str):
        raise InputError(f"{scorer} must be fitted first. Give the log with {option('log')}.")
    else:
        nothing = csr_array((len(scorer.user_ids), len(scorer.item_ids)), dtype=np.float32)
        train = Interactions(scorer.user_ids, scorer.item_ids, nothing)
    scorer = as_scorer(train, scorer, seed=manifest.provenance.seed or 0)
    ranker = Ranker(train, scorer, n=manifest.n, repeats=manifest.business_rules.repeats)
    inputs = ({} if log is None else {"log": train.source}) | input_sources(recs=scorer)
    origin = provenance(inputs, seed=None, model=scorer.name)
    return check_batch(contents, ranker, origin, small_batch=small_batch)


def refit(
    old: Contents,
    data: Data,
    model: ModelLike,
    rules: BusinessRules,
    overrides: Overrides,
    seed: int,
) -> tuple[Contents, tuple[str, ...]]:
    """Do the work of `Policy.refit`, and return the new contents with the notes."""
    manifest, stored = old.manifest, old.manifest.business_rules
    if manifest.surface == "network":
        raise InputError(
            "A policy for a network cannot be fitted again. Run offchart tune with "
            f"{option('network')}."
        )
    quotas = todays_quotas(old, data.items, None, None, None)
    rules = replace(rules, n=manifest.n, repeats=stored.repeats, quotas=quotas)
    scorer = as_scorer(data.log, model, seed=seed, reading=data.reading)
    ranker = rules.ranker(data.log, scorer)
    if not overrides.force:
        check = check_batch(old, ranker, small_batch=overrides.small_batch, to_refit=True)
        withhold(check, "The policy was not fitted again", but="drift")
    changed = {"model": model if is_spec(model) else None, "refitted": True}
    inputs = data.sources | input_sources(recs=scorer) | rules.sources
    origin = provenance(inputs, seed=seed, **manifest.provenance.settings | changed)
    new = contents_of(refitted(old, ranker, data.items), ranker, rules, origin)
    if new.manifest.fitted_on is None:
        raise WithheldError(
            "The policy was not fitted again: the export has fewer than 2 users with a candidate. "
            "Export all users again."
        )
    kept = new.manifest.business_rules.changed(needs=stored.needs, ranks_all=stored.ranks_all)
    # Each refit is compared with the tuned model, so that small steps cannot add up to another.
    tuned_on = manifest.tuned_on or (manifest.fitted_on and manifest.fitted_on.served)
    new = new.changed(
        business_rules=kept,
        arms=manifest.arms,
        tuned_until=manifest.tuned_until,
        tuned_on=None if overrides.force else tuned_on,
    )
    return new, distinct(data.notes, ranker.notes, ranker.unrestricted.notes)
