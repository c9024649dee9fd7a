"""One run, in memory: from the state that the last one left to today's lists and the next state."""

from dataclasses import dataclass
from statistics import median

import numpy as np

from offchart._base.errors import InputError, WithheldError, option
from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.inputs.dated import DatedLog
from offchart._data.inputs.timestamps import spell_date
from offchart._data.interactions import Interactions
from offchart._data.records import provenance
from offchart._fixes.candidates import Top
from offchart._fixes.spec import parse_fix
from offchart._models.fitted import FittedModel
from offchart._ranking.business import BusinessRules
from offchart._run.choosing import DAY, Chooser, Pick
from offchart._run.judging import FIRST_WEIGHTS, close_period
from offchart._run.result import LedgerEntry, Reason, Status
from offchart._run.serving import AnyServing, Batch, Ladder, Mask
from offchart._run.settings import RunSettings
from offchart._run.shown import ShownLog
from offchart._run.state import Basis, OpenPeriod, Start, State
from offchart._serve.drift import LEAST_SHARE_OF_USERS, OLDEST_DAYS, check_batch, is_another_model
from offchart._serve.fitting import Rules, contents_of
from offchart._serve.manifest import NO_FIX, Arms
from offchart._serve.policy import Policy
from offchart._tune.evaluator import MOST_DAYS, USUAL_DAYS
from offchart._tune.subject import check_depth

# A run that comes sooner than this after the last is the same run again.
_SAME_RUN = DAY / 2
# "Recent" means at least so many days, since a day or two hold too few rows for most items.
_FEWEST_DAYS = 4.0
_TRIAL_STRENGTH, _LARGEST_TRIAL = 0.26, 0.1
_LONGEST_LEDGER = 400


@dataclass(frozen=True)
class Served:
    """What a run gave each user, and why.

    Attributes:
        rule: That of the users who are `in_fix`.
    """

    state: State
    batch: Batch
    chooser: Chooser
    rule: AnyServing
    in_fix: Mask
    top: Top


def first_state(seed: int) -> State:
    """Return the state before any run."""
    return State(salt=f"offchart-run-{seed}")


def start_of(state: State, at: float) -> float:
    """Return when a run's period starts. It is the open one, if this run repeats the last."""
    last = state.open.start if state.open else -np.inf
    if at <= last - _SAME_RUN:
        raise InputError(
            f"This run is for {spell_date(at)}, and the last one was for {spell_date(last)}. Give "
            f"today's log, or a later date with {option('at')}. To start again, give an empty "
            f"folder with {option('state')}."
        )
    return last if at < last + _SAME_RUN else at


def advance(
    state: State,
    settings: RunSettings,
    log: DatedLog,
    past: Interactions,
    model: FittedModel,
    at: float,
    *,
    shown: ShownLog | None = None,
    tuned: Policy | None = None,
    small_batch: bool = False,
) -> Served:
    """Judge the open period, and serve the one that starts `at`. No row from then on is used.

    What is served depends only on the periods that are over and on today's inputs. So a run that
    is repeated takes the place of the first, and with the same inputs changes nothing.

    Args:
        past: The rows of the log before `at`.
        tuned: A policy to start from.
    """
    if state.open and state.open.start == at:
        state = state.changed(ledger=state.ledger[:-1], open=None)
    elif state.open:
        state = close_period(state, settings, log, at, shown)
    batch = Batch(settings, past, model, state.salt, at, state.launches)
    batch.ranker.notes += check_depth(model.export, settings.rules.n) if model.export else []
    basis, fresh_start = _basis_of(batch, state, small_batch=small_batch)
    if not state.judged:
        state = _started(state, batch, tuned, at)
    gaps = [(each.end - each.start) / DAY for each in state.judged[-5:]]
    days = float(np.clip(median(gaps or [USUAL_DAYS]), _FEWEST_DAYS, MOST_DAYS))
    ladder = Ladder(batch, state.weights or FIRST_WEIGHTS, days)
    chooser = Chooser(state, basis.number, settings.budget, at)
    pick, reason = chooser.choose(ladder.aims(), batch.aim(ladder.unfixed))

    trial, lots = None, (settings.holdout if pick else 1.0, 1.0)
    if pick is None and fresh_start:
        reason = fresh_start
    elif pick is None and settings.holdout:
        # Unless someone is shown other items, a log cannot tell what showing them would do.
        trial = Pick(next(iter(ladder.fixes)), _TRIAL_STRENGTH)
        lots = 1 - min(settings.holdout, _LARGEST_TRIAL), 1.0
    rule = ladder.rule(given) if (given := pick or trial) else None
    in_fix = (lots[0] <= batch.lots) & (batch.lots < lots[1])
    top = batch.lists(rule, in_fix)
    chance, arrays = ladder.kept(rule, in_fix, top)

    has_served = any(each.status != "learning" for each in state.ledger)
    status: Status = "serving" if pick else "backed off" if has_served else "learning"
    listed = top.items[:, 0] >= 0
    entry = LedgerEntry(
        at=spell_date(at)[:10],
        status=status,
        reason=reason,
        fix=str(ladder.fix(pick)) if pick else None,
        strength=pick.strength if pick else None,
        trial=str(ladder.fix(trial)) if trial else None,
        users=int(listed.sum()),
        fix_share=float(in_fix[listed].mean()),
        metric=settings.budget.metric,
        **batch.exposed(top)._asdict(),
    )
    period = OpenPeriod(
        start=at,
        basis=basis,
        arms=Arms(salt=state.salt, fix_lots=lots),
        families=tuple(ladder.fixes),
        chance=chance,
        launches=batch.slots.launches(top) if batch.slots else state.launches,
        arrays=arrays,
    )
    state = state.changed(ledger=(*state.ledger, entry)[-_LONGEST_LEDGER:], open=period)
    return Served(state, batch, chooser, rule, in_fix, top)


def _basis_of(batch: Batch, state: State, *, small_batch: bool) -> tuple[Basis, Reason | None]:
    """Return what today's evidence will be about, and why that of earlier periods is not, if so."""
    ranker, settings = batch.ranker, batch.settings.of_lists
    if not (batch.plain.items >= 0).any():
        raise InputError("No user has a candidate that they may be shown.")
    plain = contents_of(Rules(), ranker, BusinessRules(ranker.n), provenance({}, seed=None))
    profile, last = plain.manifest.fitted_on, state.judged[-1].basis if state.judged else None
    scores, users = (profile.served, profile.users) if profile else (None, 1)
    if last and users < LEAST_SHARE_OF_USERS * last.users and not small_batch:
        flag = option("small_batch")
        raise WithheldError(
            f"No lists were written: the export seems to be cut short. It has about "
            f"{counted(users, 'user')}, and the last had {last.users:,}. Export all users again. "
            f"If the batch is meant to be small, give {flag}{'True' * flag.endswith('=')}."
        )
    why: Reason | None = None
    if last is None:
        why = "first run"
    elif last.settings != settings:
        why = "new settings"
    elif last.scores and scores and is_another_model(last.scores, scores):
        why = "new model"
    number = last.number + (why is not None) if last else 0
    return Basis(number=number, settings=settings, scores=scores, users=users), why


def _started(state: State, batch: Batch, tuned: Policy | None, at: float) -> State:
    """Return the first state with a tuned policy's weights and setting, if they suit this job."""
    if tuned is None:
        return state.changed(start=None, weights=None)
    manifest, settings, notes = tuned.contents.manifest, batch.settings, batch.ranker.notes
    live, rules, budget = manifest.live if settings.live else None, settings.rules, settings.budget
    spec, rule = (live.fix, live.worth) if live else (manifest.fix, manifest.rule)
    fix, own = None if spec == NO_FIX else parse_fix(spec), manifest.provenance.settings
    learnt, loss, quotas = rule.learnt(), own.get("max_loss"), manifest.business_rules
    transform = getattr(fix, "transform", None)
    faults = {
        "it has no fix that this run tries": not fix or fix.name not in settings.families,
        "its format is an earlier one": manifest.format_version < 3 or learnt.get("linear"),
        "it was tuned for another budget": (
            own.get("metric") != budget.metric
            or not isinstance(loss, float | int)
            or loss > budget.max_loss
        ),
        "it was tuned for other rules": (
            (manifest.n, quotas.repeats, own.get("by")) != (rules.n, rules.repeats, settings.by)
            or quotas.bounds != (rules.quotas.bounds if rules.quotas else {})
            or quotas.max_per_list != (rules.quotas and rules.quotas.max_per_list)
        ),
    }
    fault = next((each for each in faults if faults[each]), None)
    if not fault and (cause := check_batch(tuned.contents, batch.ranker).cause) not in (
        None,
        "drift",
    ):
        fault = f'its check says "{cause}"'
    if fault or fix is None:
        notes.append(warning(f"The run starts by learning, and not from the policy: {fault}."))
        return state.changed(start=None, weights=None)
    tuned_until = manifest.tuned_until.timestamp() if manifest.tuned_until else at
    start = Start(
        family=f"{fix.name}, {transform}" if transform else fix.name,
        strength=fix.knob,
        until=tuned_until + OLDEST_DAYS * DAY,
    )
    return state.changed(start=start, weights=dict(learnt["weights"]) if learnt else None)
