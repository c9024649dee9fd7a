"""Compare today's scores with those that a policy was fitted on, and say what to do."""

from collections.abc import Mapping
from math import exp, hypot, log, sqrt

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, WithheldError, option
from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.ids import match
from offchart._data.interactions import has_times, latest_time, popularity, times_of
from offchart._data.records import Provenance, provenance
from offchart._fixes.candidates import Candidates
from offchart._fixes.prices import PriceRule
from offchart._ranking.blocks import lists_with_each_item
from offchart._ranking.ranker import Ranker
from offchart._serve.manifest import Contents, Manifest
from offchart._serve.profile import (
    MOST_SAMPLED,
    SIGNALS,
    LogExtent,
    Moments,
    Profile,
    Requests,
    Sample,
    favourites_of,
    signals_of,
    signals_of_scores,
    summarised,
)
from offchart._serve.recent import Recent
from offchart._serve.result import Cause, PolicyCheck, Signal
from offchart._serve.summary import changes

# Standard errors. With ten signals, sampling alone passes this about once in 200 checks.
_SURPRISE = 3.5
_FEW_REQUESTS = 100
# A month, and a few days for a job that is late.
OLDEST_DAYS = 35
LEAST_SHARE_OF_USERS = 0.25
# How much of the log is taken to have changed, where that is not known.
_USUAL_CHANGE = 0.1
_OF_UNITS = "scale", "level", "shape"

_ADVICE: dict[Cause, str] = {
    "few users": "The export seems to be cut short. Export all users again.",
    "stale": "Its cost was measured too long ago. Run offchart tune on recent data, or schedule "
    "offchart run, which keeps a policy current.",
    "other depth": "Give each user as many candidates as the policy was tuned on, or run offchart "
    "tune on these.",
    "another model": "These are the scores of another model, or in another form, so a refit would "
    "not hold the budget. Run offchart tune again.",
    "drift": "If the model was only trained again, run offchart policy refit. If it is another "
    "model, run offchart tune again.",
}


def requests_of(contents: Contents, ranker: Ranker) -> Requests:
    """Return the candidates of a sample of a ranker's users, as if every item could be shown."""
    ranker, names = ranker.unrestricted, ("the policy", "the recommender")
    found, _ = match(contents.ids, ranker.item_ids, noun="item", names=names)
    sample = ranker.sample(contents.checked_depth, MOST_SAMPLED)
    items, scores = sample.only(sample.counts > 0).top
    rows = np.append(contents.rule_rows(found), np.int32(-1))[items]
    places = extent = None
    if ranker.train.matrix.nnz:
        ordered = np.sort(popularity(ranker.train))
        below = np.r_[0, np.cumsum(ordered)] / ordered.sum()
        ends = (below[ordered.searchsorted(ranker.listeners, side)] for side in ("left", "right"))
        places = (next(ends) + next(ends))[items[:, : contents.manifest.n]] / 2
        times = times_of(ranker.train) if has_times(ranker.train) else None
        span = None if times is None else (float(times.min()), float(times.max()))
        extent = LogExtent(pairs=ranker.train.matrix.nnz, times=span)
    return Requests(Candidates(rows, scores), rows == contents.manifest.items, places, extent)


def profile_of(contents: Contents, ranker: Ranker) -> Profile | None:
    """Return the profile of the scores that a policy has just been fitted on."""
    ranker = ranker.unrestricted
    n, served = ranker.n, _as_if_unseen(contents, ranker)
    if len(served.candidates) < 2:
        return None
    # Favourites would look more popular than they are among the users who made them so.
    favourites = favourites_of(served.candidates.only(slice(1, None, 3)), n)

    def sample(requests: Requests) -> Sample:
        signals = signals_of(requests, contents.manifest.rule, favourites, n)
        return summarised(signals, _profiled(len(requests.candidates)), requests.log)

    exported = None
    if ranker.seen_pairs_in_export and not ranker.repeats:
        whole = Ranker(ranker.train, ranker.scorer, n=n, repeats=True, allowed=ranker.allowed)
        exported = sample(_as_if_unseen(contents, whole))
    return Profile(
        favourites=favourites,
        served=sample(served),
        exported=exported,
        users=_users(served, ranker),
        fingerprint=signals_of_scores(served.candidates, n)["spread"].mean(),
    )


def _profiled(requests: int) -> NDArray[np.bool_]:
    """Return which requests a profile is of. The others choose its favourites."""
    return np.asarray(np.arange(requests) % 3 != 1)


def _as_if_unseen(contents: Contents, ranker: Ranker) -> Requests:
    """Count as new each item that an export has for one user alone: without them it would be."""
    requests = requests_of(contents, ranker)
    if ranker.scorer.export:
        rare = lists_with_each_item(ranker.scorer) == 1
        return requests._replace(new=rare[requests.candidates.items])
    return requests


def _users(requests: Requests, ranker: Ranker) -> int:
    """Return about how many of a ranker's users have a candidate."""
    users = len(ranker.user_ids)
    return round(users * len(requests.candidates) / min(users, MOST_SAMPLED))


def is_rescaled(contents: Contents, requests: Requests, check: PolicyCheck) -> bool:
    """Return whether most requests have scores in another unit than the policy was fitted on.

    A few that do are strays, which the guard leaves plain. Other scores that pass the check are
    served as they are, so that a batch gives the lists of the query and of `rerank`.
    """
    profile = contents.manifest.fitted_on
    if profile is None or len(requests.candidates) < _FEW_REQUESTS / 2:
        return False
    signals = signals_of_scores(requests.candidates, contents.manifest.n)
    if abs(signals["spread"].mean() - (profile.fingerprint or 0)) < 1e-9:
        same = summarised(signals, _profiled(len(requests.candidates))).signals
        return any(same.get(name) != profile.served.signals.get(name) for name in _OF_UNITS)
    if not check.drifted:
        return False
    error = hypot(0.5 / sqrt(profile.served.requests), 0.5 / sqrt(len(requests.candidates)))
    for name in _OF_UNITS:
        then, now = profile.served.signals.get(name), signals[name]
        if then and then.median is not None:
            lead = abs(np.mean(now > then.median + 1e-6) - np.mean(now < then.median - 1e-6)) / 2
            if lead > 0.05 + _SURPRISE * error:
                return True
    return False


def check_batch(
    contents: Contents,
    ranker: Ranker,
    origin: Provenance | None = None,
    *,
    live: bool = True,
    rescaled: bool = False,
    small_batch: bool = False,
    to_refit: bool = False,
) -> PolicyCheck:
    """Compare a batch with the one that a policy was fitted on. Its log may be empty.

    Args:
        live: Whether the live rule may be used on it.
        rescaled: Whether the rules have been given this batch's quantiles.
        to_refit: Hold its users against the log's, where the policy does not know its own.
    """
    manifest = contents.manifest
    if (manifest.surface == "network") != (ranker.views is not None):
        raise InputError(
            f"The policy is for a network. Serve it with recommend and {option('network')}."
            if ranker.views is None
            else f"The policy is for users' lists. Tune one with {option('network')}."
        )
    requests = requests_of(contents, ranker)
    if not len(requests.candidates):
        raise InputError("No user has a candidate that they may be shown.")
    signals = []
    if (manifest.fitted_on or to_refit) and not small_batch:
        then = manifest.fitted_on.users if manifest.fitted_on else len(ranker.train.user_ids)
        now = _users(requests, ranker)
        signals.append(_limited("users", then, now, low=LEAST_SHARE_OF_USERS * then))
    if manifest.tuned_until and (today := latest_time(ranker.train)) is not None:
        days = (today - manifest.tuned_until.timestamp()) / 86_400
        signals.append(_limited("age", 0, max(float(days), 0), high=OLDEST_DAYS))
    blind = set(_OF_UNITS) if rescaled else _blind_to(manifest, live=live)
    check = _check(contents, requests, blind, signals, may_hold_seen=not ranker.train.matrix.nnz)
    return check.model_copy(update={"provenance": origin}) if origin else check


def check_stream(contents: Contents, last: Recent, *, live: bool) -> PolicyCheck:
    """Compare the last requests that a policy ranked with those that it was fitted on."""
    if (recent := last.all()) is None:
        return _result(contents.manifest, 0, [], None, ["No request has come yet."])
    requests = Requests(recent, recent.items == contents.manifest.items)
    check = _check(
        contents, requests, _blind_to(contents.manifest, live=live), [], may_hold_seen=True
    )
    return check.model_copy(update={"fallbacks": last.fallbacks})


def withhold(check: PolicyCheck, outcome: str, *, but: Cause | None = None) -> None:
    """Stop the work if a check failed for any cause `but` one. `outcome` is what was not done."""
    if check.cause not in (None, but):
        is_small = check.cause == "few users"
        why = "If the batch is meant to be small" if is_small else "To go on anyway"
        flag = switch("small_batch" if is_small else "force")
        raise WithheldError(
            f"{outcome}: the policy does not fit this batch. {changes(check)} {check.advice} "
            f"{why}, give {flag}."
        )


def switch(keyword: str) -> str:
    """Return how this user turns an option on: `force=True` in Python, `--force` in a command."""
    return option(keyword).replace("=", "=True")


def is_another_model(before: Sample, today: Sample) -> bool:
    """Return whether some scores differ more than those of one model that was trained again."""
    limits = {name: kind.retrained for name, kind in SIGNALS.items() if kind.retrained}
    if "popularity" in before.signals and "popularity" in today.signals:
        del limits["favourites"]  # Hits come and go, so they are only a stand-in for that.
    return any(each.drifted for each in _compare(before, today, set(SIGNALS) - {*limits}, limits))


def _blind_to(manifest: Manifest, *, live: bool) -> set[str]:
    blind = manifest.rule.blind_to()
    return blind & manifest.live.worth.blind_to() if live and manifest.live else blind


def _check(
    contents: Contents,
    requests: Requests,
    blind: set[str],
    of_batch: list[Signal],
    *,
    may_hold_seen: bool = False,
) -> PolicyCheck:
    manifest, profile, notes = contents.manifest, contents.manifest.fitted_on, []
    found = signals_of(requests, manifest.rule, profile.favourites if profile else (), manifest.n)
    if manifest.live and manifest.live.worth.guard and manifest.rule.guard is None:
        found["fallbacks"] = manifest.live.worth.guard.unlike(requests.candidates).astype(float)
    today, signals, is_other = summarised(found, log=requests.log), [], False
    if profile:
        references = [each for each in (profile.served, may_hold_seen and profile.exported) if each]
        compared = [_compare(each, today, blind) for each in references]
        signals = min(compared, key=lambda some: sum(each.drifted for each in some))
        is_other = all(
            is_another_model(tuned, today)
            for tuned in (manifest.tuned_on or profile.served, *references[1:])
        )
    elif isinstance(manifest.rule, PriceRule):
        # A hundredth of the mean gap, which is within a factor of 2 of the usual one.
        scale = Moments(mean=log(100 * manifest.rule.least_gap), deviation=0)
        signals = _compare(
            Sample(requests=1, signals={"scale": scale}), today, set(), {"scale": log(2.3)}
        )
    if profile is None:
        notes.append(
            warning("The policy says little of what it was fitted on. Refit it for a full check.")
        )
    if today.requests < _FEW_REQUESTS:
        notes.append(
            warning(f"With {counted(today.requests, 'request')}, only a large change can show.")
        )
    drifted = {each.name for each in (*of_batch, *signals) if each.drifted}
    causes: dict[Cause, bool] = {
        "few users": "users" in drifted,
        "stale": "age" in drifted,
        "other depth": "depth" in drifted,
        "another model": is_other and bool(drifted),
        "drift": bool(drifted),
    }
    cause = next((each for each in causes if causes[each]), None)
    check = _result(manifest, today.requests, [*of_batch, *signals], cause, notes)
    return check.model_copy(update={"fallbacks": int(found["fallbacks"].sum())})


def _result(
    manifest: Manifest, requests: int, signals: list[Signal], cause: Cause | None, notes: list[str]
) -> PolicyCheck:
    return PolicyCheck(
        notes=tuple(notes),
        provenance=provenance({}, seed=None),
        fix=manifest.fix,
        requests=requests,
        drifted=cause is not None,
        cause=cause,
        advice=cause and _ADVICE[cause],
        signals=tuple(signals),
    )


def _limited(
    name: str, then: float, now: float, *, low: float | None = None, high: float | None = None
) -> Signal:
    drifted = (low is not None and now < low) or (high is not None and now > high)
    return Signal(name=name, fitted=then, today=now, low=low, high=high, drifted=drifted)


def _compare(
    before: Sample, today: Sample, blind: set[str], tolerances: Mapping[str, float] | None = None
) -> list[Signal]:
    signals = []
    change = today.log.changed_since(before.log) if today.log and before.log else _USUAL_CHANGE
    for name, kind in SIGNALS.items():
        then, now = before.signals.get(name), today.signals.get(name)
        if then is None or (now is None and name not in _OF_UNITS):
            continue
        # A few requests may look alike by chance, so today's spread is never taken to be smaller.
        spread = max(then.deviation, now.deviation if now else 0)
        error = hypot(then.deviation / sqrt(before.requests), spread / sqrt(today.requests))
        room = (
            (tolerances or {}).get(name, kind.tolerance)
            + kind.with_log * change
            + _SURPRISE * error
        )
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
