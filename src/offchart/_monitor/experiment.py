"""One arm against the first."""

from collections.abc import Sequence

from offchart._base.numerals import change
from offchart._engine.blocks import map_threads
from offchart._monitor.checks import pair_checks
from offchart._monitor.exposure import Exposure
from offchart._monitor.metrics import RATES, in_a_sentence
from offchart._monitor.periods import as_date
from offchart._monitor.rates import Rate, compare_rates
from offchart._monitor.result import ArmComparison, Check, Difference, Effect, PeriodEffect
from offchart._monitor.spread import FIGURES, contrast
from offchart._monitor.verdict import Evidence, Margin, early_look, verdict_on


def compare_arms(
    control: Exposure, other: Exposure, margin: Margin, checks: Sequence[Check], seed: int
) -> ArmComparison:
    """Compare two arms and give the verdict. `checks` are those of the whole experiment."""
    starts = sorted({*control.starts} & {*other.starts})
    whole, *by_period = map_threads(
        lambda start: _effect(control, other, start, seed),
        [None, *starts],
        label=f"Comparing {other.name} with {control.name}",
    )
    checks = [*checks, *pair_checks(control, other)]
    rates: list[Rate | None] = [None, None]
    later_half = None
    if margin.metric:
        rates = [arm.rate(margin.metric) for arm in (control, other)]
        if len(starts) > 1:
            halves = starts[: len(starts) // 2], starts[len(starts) // 2 :]
            early, late = ([arm.rate(margin.metric, h) for arm in (control, other)] for h in halves)
            later_half = compare_rates(*late)
            if _wears_off(early, late):
                checks.append(_worn_off(margin.metric, compare_rates(*early), later_half))
                rates = late
    evidence = Evidence(
        guarded=compare_rates(*rates),
        active=tuple(rate.active if rate else 0 for rate in rates),
        evenness=whole.evenness,
        users=sum(len(arm.tally.users) for arm in (control, other)) or None,
        days=len(control.tally.days & other.tally.days) or None,
    )
    checks += early_look(evidence, margin)
    return ArmComparison(
        **dict(whole),
        name=other.name,
        control=control.name,
        periods=tuple(
            PeriodEffect(**dict(effect), start=as_date(start))
            for start, effect in zip(starts, by_period, strict=True)
        ),
        later_half=later_half,
        checks=tuple(checks),
        verdict=verdict_on(evidence, margin, checks),
    )


def _effect(control: Exposure, other: Exposure, start: int | None, seed: int) -> Effect:
    """Return one arm less another, in one period or in the whole log."""
    starts = None if start is None else [start]
    found = contrast(control.shown(start), other.shown(start), control.catalogue.in_tail, seed)
    return Effect(
        equal_slots=found.slots if found else None,
        **{key: compare_rates(control.rate(key, starts), other.rate(key, starts)) for key in RATES},
        **{key: found.difference(key) if found else None for key in FIGURES},
    )


def _wears_off(early: Sequence[Rate | None], late: Sequence[Rate | None]) -> bool:
    """Whether an arm's lead over the control fell from the earlier half to the later."""
    moves = (b.less(a) if a and b else None for a, b in zip(early, late, strict=True))
    fall = compare_rates(*moves)
    return fall is not None and fall.high < 0


def _worn_off(metric: str, early: Difference | None, late: Difference | None) -> Check:
    before, after = (change(half.change if half else None) for half in (early, late))
    text = (
        f"The effect wears off: {in_a_sentence(metric)} differs by {before} in the earlier half of "
        f"the test and by {after} in the later. The verdict rests on the later half."
    )
    return Check(code="wears off", text=text)
