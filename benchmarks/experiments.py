"""How often `monitor` is wrong, in simulated A/B tests whose truth is known.

python -m benchmarks.experiments [TRIALS]

Users differ widely in activity, in how often they click and in taste, so one user's slots are far
from independent. Every trial goes through the public function.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

import offchart as oc
from benchmarks.harness import print_heading, print_row
from offchart._evaluate.exposure import evenness
from offchart._evaluate.sizing import users_needed

ITEMS = 2000
MARGIN = 0.2
Activity = Callable[[np.random.Generator, int], np.ndarray]


def lognormal(generator: np.random.Generator, users: int) -> np.ndarray:
    """The busiest 1% of users hold about a fifth of the slots."""
    return np.ceil(generator.lognormal(1.2, 1.5, users)).astype(int)


def pareto(generator: np.random.Generator, users: int) -> np.ndarray:
    """The busiest 1% hold about a third, and now and then one user holds most."""
    return np.minimum(np.ceil(2 * (1 + generator.pareto(1.2, users))), 50_000).astype(int)


def served(
    generator: np.random.Generator,
    users: int,
    *,
    activity: Activity = lognormal,
    loss: float = 0,
    skew: float = 4,
    days: int = 0,
    first_user: int = 0,
) -> dict[str, np.ndarray]:
    """Return one simulated arm. Half of a user's slots go to 20 items of their own taste.

    Args:
        loss: The share of clicks that is lost.
        skew: How far items lean to the low numbers. 1 is even.
        days: Spread the slots over so many days, or give no times.
    """
    user = np.repeat(np.arange(users), activity(generator, users))
    tastes, hits = ((ITEMS * generator.random(n) ** skew).astype(int) for n in (users, len(user)))
    own = (tastes[user] + generator.integers(0, 20, len(user))) % ITEMS
    chance = (1 - loss) * generator.beta(1, 9, users)[user]
    columns = {
        "user": first_user + user,
        "item": np.where(generator.random(len(user)) < 0.5, own, hits),
        "click": (generator.random(len(user)) < chance).astype(int),
    }
    if days:
        columns["time"] = 1_704_067_200 + generator.integers(0, days * 86_400, len(user))
    return columns


def catalogue() -> oc.Interactions:
    """Return a log that has every item, the low numbers most often."""
    items = np.repeat(np.arange(ITEMS), 1 + 200 // np.arange(1, ITEMS + 1))
    return oc.read_interactions(pa.table({"user": np.arange(len(items)), "item": items}))


def trial(
    seed: int,
    log: oc.Interactions,
    *,
    users: int,
    share: float = 0.5,
    activity: Activity = lognormal,
    **treatment: float,
):
    """Assign users at random, serve them, and return the comparison of the two arms."""
    generator = np.random.default_rng(seed)
    treated = generator.binomial(users, share)
    arms = {
        "a": served(generator, users - treated, activity=activity),
        "b": served(generator, treated, activity=activity, first_user=users, **treatment),
    }
    tables = {name: pa.table(columns) for name, columns in arms.items()}
    return oc.monitor(tables, log=log, split=(1 - share, share), max_loss=MARGIN).comparisons[0]


def false_alarms(trials: int, **settings) -> tuple[float, float]:
    """Return the shares of A/A tests that are significant in click rate, and in evenness."""
    found = map(partial(trial, log=catalogue(), **settings), range(trials))
    misses = [[not e.low <= 0 <= e.high for e in (c.click_rate, c.evenness)] for c in found]
    return tuple(np.mean(misses, axis=0))


def power(trials: int, loss: float) -> tuple[int, float, float]:
    """Size a test for the margin, and run it with a planted loss of clicks.

    Returns:
        The users of each arm, and the shares of tests that confirm the margin and that find a loss.
    """
    pilot = served(np.random.default_rng(10**6), 200_000)
    clicks, slots = np.bincount(pilot["user"], pilot["click"]), np.bincount(pilot["user"])
    users = users_needed(clicks, MARGIN, slots=slots)
    found = map(partial(trial, log=catalogue(), users=2 * users, loss=loss), range(trials))
    outcomes = [(c.click_rate.change_low > -MARGIN, c.click_rate.high < 0) for c in found]
    return users, *np.mean(outcomes, axis=0)


def coverage(trials: int, share: float, skew: float) -> tuple[float, float]:
    """Return the relative gain in evenness of a wider arm, and how often its interval holds it."""
    log, generator = catalogue(), np.random.default_rng(10**6)

    def true_evenness(slots: int, skew: float) -> float:
        """Return the mean evenness of fresh users' first so many slots."""
        fresh = (served(generator, slots // 5 + 200, skew=skew)["item"][:slots] for _ in range(60))
        return np.mean([evenness(np.bincount(items, minlength=ITEMS)) for items in fresh])

    found = [trial(seed, log, users=2000, share=share, skew=skew) for seed in range(trials)]
    sizes = np.array([each.equal_slots for each in found])
    grid = np.geomspace(sizes.min(), sizes.max(), 6).astype(int)
    before, after = (
        np.interp(sizes, grid, [true_evenness(size, each) for size in grid]) for each in (4, skew)
    )
    pairs = zip(found, after - before, strict=True)
    return np.mean(after / before - 1), np.mean(
        [c.evenness.low <= t <= c.evenness.high for c, t in pairs]
    )


def false_marks(trials: int) -> float:
    """Return the share of unchanging arms, of 14 days each, that get any mark of a real change."""
    log = catalogue()
    arms = (served(np.random.default_rng(seed), 2000, days=14) for seed in range(trials))
    return np.mean([bool(oc.monitor(pa.table(arm), log=log).arms[0].changes) for arm in arms])


def main(trials: int = 1000) -> None:
    print_heading("A/A test of 2,000 users", "Significant: click rate", "Significant: evenness")
    for activity in lognormal, pareto:
        for share in 0.5, 0.1:
            shares = false_alarms(trials, users=2000, share=share, activity=activity)
            label = f"{activity.__name__} activity, {1 - share:.0%} and {share:.0%}"
            print_row(label, *(f"{each:.1%}" for each in shares))
    print_heading("Planted loss", "Users an arm", f"Margin of {MARGIN:.0%} confirmed", "Loss found")
    for loss in 0, MARGIN:
        users, *shares = power(trials // 2, loss)
        print_row(f"{loss:.0%}", f"{users:,}", *(f"{each:.1%}" for each in shares))
    print_heading("Arms", "True gain in evenness", "Intervals that hold it")
    for share in 0.5, 0.1:
        print_row(
            f"{1 - share:.0%} and {share:.0%}",
            *(f"{x:.1%}" for x in coverage(trials // 4, share, 2)),
        )
    print(f"\nUnchanging arms with a mark: {false_marks(trials // 10):.1%}")


if __name__ == "__main__":
    with oc.workers(threads=1):
        main(*map(int, sys.argv[1:]))
