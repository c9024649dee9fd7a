"""Compare today's scores with those that a policy was fitted on."""

from math import exp, hypot, log, sqrt

import numpy as np

from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._data.ids import match
from offchart._data.records import Provenance, provenance
from offchart._fixes.protocol import Top
from offchart._ranking.blocks import lists_with_each_item
from offchart._ranking.ranker import Ranker
from offchart._serve.manifest import Contents, Manifest
from offchart._serve.profile import (
    MOST_SAMPLED,
    Profile,
    Ranked,
    Sample,
    Spread,
    favourites_of,
    sample_of,
)
from offchart._serve.result import PolicyCheck, Signal
from offchart._serve.rules.price import PriceRule
from offchart._serve.signals import SIGNALS

# Standard errors. With eight signals, sampling alone passes this about once in 300 checks.
_SURPRISE = 3.5
_FEW_REQUESTS = 100


def requests_of(contents: Contents, ranker: Ranker) -> Top:
    """Return the candidates of a sample of a ranker's users, in rows of the policy's table."""
    rows = np.argsort(ranker.user_ids.tie_rank)[:MOST_SAMPLED]
    names = "the policy", "the recommender"
    found, _ = match(contents.ids, ranker.item_ids, noun="item", names=names)
    items, scores = ranker.candidates(contents.checked_depth, rows)
    return Top(contents.rows_of(found, items), scores)


def _ranked(contents: Contents, requests: Top) -> Ranked:
    values = contents.manifest.rule.values(contents.with_unknown, requests)
    new = requests.items == len(contents.ids)
    return Ranked(requests, values, new).at(requests.items[:, 0] >= 0)


def profile_of(contents: Contents, ranker: Ranker) -> Profile | None:
    """Return the profile of the scores that a policy has just been fitted on."""
    n, served = ranker.n, _as_if_unseen(contents, ranker)
    if len(served.values) < 2:
        return None
    # Favourites would look more popular than they are among the users who made them so.
    favourites = favourites_of(served.at(slice(1, None, 3)).candidates, n)

    def sample(ranked: Ranked) -> Sample:
        return sample_of(ranked.at(np.arange(len(ranked.values)) % 3 != 1), favourites, n)

    exported = None
    if ranker.seen_pairs_in_export and not ranker.repeats:
        whole = Ranker(ranker.train, ranker.scorer, n=n, repeats=True, allowed=ranker.allowed)
        exported = sample(_as_if_unseen(contents, whole))
    return Profile(favourites=favourites, served=sample(served), exported=exported)


def _as_if_unseen(contents: Contents, ranker: Ranker) -> Ranked:
    """Count as new each item that an export has for one user alone: without them it would be."""
    ranked = _ranked(contents, requests_of(contents, ranker))
    if ranker.scorer.export:
        rare = lists_with_each_item(ranker.scorer) == 1
        return ranked._replace(new=rare[ranked.candidates.items])
    return ranked


def can_check(manifest: Manifest) -> bool:
    """Return whether a policy knows anything of the scores that it was fitted on."""
    return manifest.fitted_on is not None or isinstance(manifest.rule, PriceRule)


def check_requests(
    contents: Contents,
    requests: Top,
    origin: Provenance | None = None,
    *,
    may_hold_seen: bool = False,
    frozen_only: bool = False,
) -> PolicyCheck:
    """Compare requests with the policy's profile.

    Args:
        may_hold_seen: Whether the candidates may include items that their user already has.
        frozen_only: Whether the live rule will not be used on them.
    """
    manifest, notes = contents.manifest, []
    profile, ranked = manifest.fitted_on, _ranked(contents, requests)
    if not len(ranked.values):
        raise InputError("There is no request with a candidate, so there is nothing to check.")
    today = sample_of(ranked, profile.favourites if profile else (), manifest.n)
    if profile:
        blind = set() if manifest.live and not frozen_only else manifest.rule.blind_to()
        references = [profile.served, *[profile.exported] * may_hold_seen]
        compared = (_compare(each, today, blind) for each in references if each)
        signals = min(compared, key=lambda found: sum(each.drifted for each in found))
    elif isinstance(manifest.rule, PriceRule):
        signals = _compare_scale(manifest.rule, today)
        notes.append("The policy is of format 1, so only its scale was checked. Refit it for more.")
    else:
        raise InputError(
            "The policy does not say what scores it was fitted on, as none of format 1 does. "
            "Fit it again with offchart policy refit, and it can be checked from then on."
        )
    if today.requests < _FEW_REQUESTS:
        notes.append(f"With {counted(today.requests, 'request')}, only a large change can show.")
    drifted = [each.name for each in signals if each.drifted]
    return PolicyCheck(
        notes=tuple(notes),
        provenance=origin or provenance({}, seed=None),
        fix=manifest.fix,
        requests=today.requests,
        drifted=bool(drifted),
        advice=SIGNALS[drifted[0]].advice if drifted else None,
        signals=tuple(signals),
    )


def _compare(before: Sample, today: Sample, blind: set[str], slack: float = 0.0) -> list[Signal]:
    signals = []
    for name, kind in SIGNALS.items():
        then, now = before.signals.get(name), today.signals.get(name)
        if then is None:
            continue
        # A few requests may look alike by chance, so today's spread is never taken to be smaller.
        spread = max(then.deviation, now.deviation if now else 0)
        error = hypot(then.deviation / sqrt(before.requests), spread / sqrt(today.requests))
        room = kind.tolerance + slack + _SURPRISE * error
        low, high = None if kind.may_fall else then.mean - room, then.mean + room
        if name in blind:
            limits: tuple[float | None, ...] = None, None
            drifted = False
        elif now is None:  # Every request's scores are equal.
            limits, drifted = (low, high), today.requests >= _FEW_REQUESTS
        else:
            limits, drifted = (low, high), now.mean > high or (low is not None and now.mean < low)
        values = (then.mean, now.mean if now else None, *limits)
        shown = (exp(each) if each is not None and kind.unit == "size" else each for each in values)
        fields = dict(zip(("fitted", "today", "low", "high"), shown, strict=True))
        signals.append(Signal.model_validate({"name": name, "drifted": drifted, **fields}))
    return signals


def _compare_scale(rule: PriceRule, today: Sample) -> list[Signal]:
    """Format 1 kept a hundredth of the mean gap, which is within a factor of 2 of the usual one."""
    scale = Spread(mean=log(100 * rule.least_gap), deviation=0)
    return _compare(Sample(requests=1, signals={"scale": scale}), today, set(), slack=log(2))
