"""How often `monitor` is wrong, in simulated A/B tests that are read every day for four weeks.

python -m benchmarks.experiments [TRIALS]

Users differ widely in how often they come, in how often they click and in taste, so one user's
slots are far from independent. Each look goes through `monitor`'s own comparison and verdict, from
the tallies that it would have made of the rows so far. It takes about ten minutes.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.harness import print_heading, print_row
from offchart._evaluate.exposure import evenness
from offchart._evaluate.intervals.permutation import contrast, shown_to
from offchart._evaluate.sizing import StoppingRule, users_needed
from offchart._monitor.experiment import Design, measure
from offchart._monitor.tallies import Totals
from offchart._monitor.users import (
    ArmUsers,
    SampledSlots,
    in_stretches,
    split_changes,
    without_extremes,
)
from offchart._monitor.verdict import ArmEvidence, Margin, verdict_on

ITEMS, DAYS = 200, 28
MARGIN = Margin("click_rate", 0.35)
IN_TAIL = np.arange(ITEMS) >= 50
Activity = Callable[[np.random.Generator, int], np.ndarray]


def lognormal(generator: np.random.Generator, users: int) -> np.ndarray:
    """The busiest 1% of users hold about a fifth of the slots."""
    return np.ceil(generator.lognormal(1.2, 1.5, users)).astype(int)


def pareto(generator: np.random.Generator, users: int) -> np.ndarray:
    """The busiest 1% hold about a third, and now and then one user holds most."""
    return np.minimum(np.ceil(2 * (1 + generator.pareto(1.2, users))), 50_000).astype(int)


class Rows(NamedTuple):
    """One simulated arm, by user. `earlier` is each user's clicks in the four weeks before."""

    user: np.ndarray
    item: np.ndarray
    day: np.ndarray
    click: np.ndarray
    earlier: np.ndarray

    def totals(self, start: int, end: int) -> Totals:
        some = (self.day >= start) & (self.day < end)
        user, day = self.user[some], self.day[some]
        at = np.flatnonzero(np.diff(user, prepend=-1))
        amounts = {
            "slots": np.diff(at, append=len(user)) * 1.0,
            "clicks": np.add.reduceat(self.click[some], at),
        }
        return Totals(user[at], np.minimum.reduceat(day, at), np.maximum.reduceat(day, at), amounts)

    def after(self, days: int) -> ArmUsers:
        sample = SampledSlots(self.user, self.item, self.day).only(self.day < days)
        return ArmUsers(self.totals(0, days), sample)


def served(generator, users: int, *, activity: Activity = lognormal, loss=0.0, skew=4.0) -> Rows:
    """Return one arm. Half of a user's slots go to 10 items of their own taste.

    Args:
        loss: The share of clicks that is lost.
        skew: How far items lean to the low numbers. 1 is even.
    """
    slots, chance = activity(generator, users), generator.beta(2, 8, users)
    user = np.repeat(np.arange(users), slots)
    tastes, hits = ((ITEMS * generator.random(n) ** skew).astype(int) for n in (users, len(user)))
    own = (tastes[user] + generator.integers(0, 10, len(user))) % ITEMS
    item = np.where(generator.random(len(user)) < 0.5, own, hits).astype(np.int32)
    click = 1.0 * (generator.random(len(user)) < (1 - loss) * chance[user])
    # A user's habits last only in part from one month to the next.
    earlier = generator.poisson(slots * chance * generator.lognormal(0, 0.5, users))
    return Rows(user, item, generator.integers(0, DAYS, len(user), np.int32), click, earlier)


def look(arms: list[Rows], days: int, rule: StoppingRule, *, past=False, spread=True):
    """Yield each arm's comparison with the first, after some days."""
    users, _ = without_extremes([arm.after(days) for arm in arms])
    if past:
        known = (arm.earlier[each.totals.keys] for arm, each in zip(arms, users, strict=True))
        users = [
            ArmUsers(each.totals, each.sample, np.column_stack([x, np.sqrt(x)]))
            for each, x in zip(users, known, strict=True)
        ]
    if cuts := split_changes(users):
        spans = [*zip([0, *cuts], [*cuts, days], strict=True)]
        users = in_stretches(users, cuts, lambda: [[a.totals(*s) for s in spans] for a in arms])
    if not spread:
        users = [ArmUsers(e.totals, e.sample.only(slice(0)), e.earlier, e.stretches) for e in users]
    design = Design(["clicks"], MARGIN, rule, IN_TAIL, 0)
    for other in users[1:]:
        yield measure(users[0], other, design)


def false_alarms(trials: int, shares: list[float], users: int, activity: Activity) -> np.ndarray:
    """Return the shares of A/A tests ever significant in clicks, in evenness, and in either.

    The intervals are tightest halfway through, which is the hardest case for them.
    """
    rule = StoppingRule(2 * (len(shares) - 1), users * sum(shares[:2]) / 2)
    ever = np.zeros((trials, 2), bool)
    for seed in range(trials):
        generator = np.random.default_rng(seed)
        arms = [
            served(generator, n, activity=activity) for n in generator.multinomial(users, shares)
        ]
        for days in range(1, DAYS + 1):
            for found in look(arms, days, rule):
                clicks = [found.effect.click_rate, *(each.found for each in found.guards)]
                ever[seed] |= [
                    any(each and not each.low <= 0 <= each.high for each in some)
                    for some in (clicks, [found.effect.evenness])
                ]
    return np.append(ever.mean(axis=0), ever.any(axis=1).mean())


def ships(seed: int, users: int, loss: float, *, past: bool = False) -> bool:
    """Return whether a more even arm is shipped on any day. None is in its first week."""
    generator, rule = np.random.default_rng(seed), StoppingRule()
    arms = [served(generator, users), served(generator, users, loss=loss, skew=2)]

    def verdict(days: int, *, spread: bool):
        [found] = look(arms, days, rule, past=past, spread=spread)
        evidence = ArmEvidence("a", "b", found.guards, found.effect.evenness, found.users, days)
        return verdict_on(evidence, MARGIN, rule)

    # Evenness is the costly part, and it matters only once the margin is shown to hold.
    return any(
        verdict(days, spread=False).no_worse and verdict(days, spread=True).decision == "ship"
        for days in range(DAYS, 6, -1)
    )


def saved_by_the_past(trials: int, users: int) -> float:
    """Return the share of users that earlier activity saves, from the intervals' squared widths."""
    widths = np.zeros(2)
    for seed in range(trials):
        arms = [served(np.random.default_rng([seed, arm]), users) for arm in (0, 1)]
        for past in 0, 1:
            [found] = look(arms, DAYS, StoppingRule(), past=past, spread=False)
            widths[past] += (found.guards[0].found.high - found.guards[0].found.low) ** 2
    return 1 - widths[1] / widths[0]


def coverage(trials: int, users: int = 2000) -> tuple[float, float]:
    """Return a small arm's gain in evenness, and how often its interval holds it at the end."""
    generator, found = np.random.default_rng(10**6), []
    for _ in range(trials):
        arms = served(generator, users * 9 // 10), served(generator, users // 10, skew=1.5)
        sides = contrast(*(shown_to(arm.user, arm.item) for arm in arms), IN_TAIL, 0)
        found.append(
            (
                sides.slots,
                sides.difference("evenness", StoppingRule(2, users).critical_value(users)),
            )
        )

    def true_evenness(slots: int, skew: float) -> float:
        fresh = (served(generator, slots // 5 + 200, skew=skew).item[:slots] for _ in range(100))
        return np.mean([evenness(np.bincount(items, minlength=ITEMS)) for items in fresh])

    sizes = np.array([slots for slots, _ in found])
    grid = np.geomspace(sizes.min(), sizes.max(), 6).astype(int)
    before, after = (np.interp(sizes, grid, [true_evenness(n, s) for n in grid]) for s in (4, 1.5))
    held = [e.low <= true <= e.high for (_, e), true in zip(found, after - before, strict=True)]
    return np.mean(after / before - 1), np.mean(held)


def main(trials: int = 1000) -> None:
    pilot = served(np.random.default_rng(10**6), 200_000)
    users = users_needed(np.bincount(pilot.user, pilot.click), MARGIN.max_loss)
    print_heading(f"A more even arm, {users:,} users each, margin {MARGIN}", "Ships")
    for label, loss, past, some in [
        ("no loss", 0, False, trials // 2),
        ("loses the margin", MARGIN.max_loss, False, trials),
        ("loses the margin, earlier activity known", MARGIN.max_loss, True, trials // 4),
    ]:
        shipped = np.mean([ships(seed, users, loss, past=past) for seed in range(some)])
        print_row(f"{label}, {some:,} tests", f"{shipped:.1%}")
    print(f"\nEarlier activity saves {saved_by_the_past(trials // 10, users):.0%} of the users.")
    gain, held = coverage(trials // 2)
    print(
        f"Arms of 90% and 10%, a gain of {gain:.0%} in evenness: {held:.1%} of intervals hold it."
    )
    print_heading("A/A tests ever significant", "Clicks", "Evenness", "Either")
    for label, shares, size, activity, some in [
        ("two arms", [0.5, 0.5], 600, lognormal, trials),
        ("two arms, 90% and 10%, Pareto", [0.9, 0.1], 1000, pareto, trials // 2),
        ("ten arms", [0.1] * 10, 1200, lognormal, trials),
    ]:
        found = false_alarms(some, shares, size, activity)
        print_row(f"{label}, {size:,} users, {some:,} tests", *(f"{each:.1%}" for each in found))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
