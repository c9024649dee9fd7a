"""Simulate the loop of recommend, consume and retrain."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_count, option, share_of
from offchart._base.memory import check_memory
from offchart._base.notes import distinct, track, warning
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike, TableLike
from offchart._data.dataset import Data, read_data
from offchart._data.interactions import Interactions, popularity
from offchart._data.records import provenance
from offchart._evaluate.exposure import evenness
from offchart._evaluate.held_out import size_of
from offchart._evaluate.judge import Judge
from offchart._fixes.protocol import Fix
from offchart._fixes.spec import parse_fix
from offchart._models.models import ModelFactory, as_factory
from offchart._report.details import Details, Field, Listing
from offchart._simulate.findings import arm_of, best_fix
from offchart._simulate.loop import Loop, mean_similarity
from offchart._simulate.result import NO_RECOMMENDER, Arm, Measures, Scenario, Simulation
from offchart._simulate.users import PACE, TOPICS, SimulatedUsers

_MOST_ROUNDS = 1000
_LABEL = "This is a simulation. The users' tastes and picks come from a model, not from people."


def simulate(
    log: LogLike,
    model: str | ModelFactory,
    *,
    fixes: Iterable[Fix | str] | Fix | str = (),
    items: TableLike | None = None,
    rounds: int = 20,
    follow: Iterable[float | str] | float | str = (0.5, 0.2),
    merit: float | str = 0.5,
    runs: int = 3,
    n: int = 10,
    seed: int = 0,
    reading: Reading | None = None,
) -> Simulation:
    """Simulate what a recommender does to a log when it is retrained on what it recommended.

    Args:
        log: The log to start from, as `read_interactions` takes or returns it.
        model: The SPEC of a built-in model, or a function that fits your own `Scorer` to a log.
        fixes: Fixes, policies or SPECs. Each is an arm beside the plain model. A fix is fitted
            again in every round, and a policy stays as it is.
        items: A table of item ids and names, for the report's look-up.
        rounds: How often to retrain and serve. In 20 rounds the log doubles.
        follow: The chance that a user turns to their list for a pick. Give several to compare
            them. The first is that of the result's `arms`.
        merit: The share of an item's popularity that is deserved, from 0 to 1.
        runs: How many seeds to run. They give the bands.
        n: The length of each list.
        seed: The seed that those of the runs are made from.
        reading: How to read the log.

    Returns:
        Each arm's rounds, with no recommender first, then the plain model, then each fix.

    Example:
        >>> result = oc.simulate("train.csv", "popular", rounds=3, runs=1)
        >>> [(arm.name, arm.drift) for arm in result.arms]
        [('no recommender', None), ('popular', 'concentrates')]
    """
    for name, value in ("rounds", rounds), ("runs", runs), ("n", n):
        check_count(name, value)
    if rounds * runs > _MOST_ROUNDS:
        raise InputError(
            f"{option('rounds')} times {option('runs')} is {rounds * runs:,}, and the limit is "
            f"{_MOST_ROUNDS:,}. Ask for fewer."
        )
    check_count("seed", seed, least=0)
    merit = share_of("merit", merit)
    rates, tried = _rates(follow), [None, *_fixes(fixes)]
    data = read_data(log, items=items, reading=reading)
    log = data.log
    _check_size(log, arms=1 + len(rates) * len(tried), rounds=rounds, n=n)
    name, factory = as_factory(model, seed)

    judge = Judge(log, None, n=n)
    arms = [(None, None, 0.0), *((factory, fix, rate) for rate in rates for fix in tried)]
    measured, picks, notes = _run(judge, arms, rounds=rounds, runs=runs, merit=merit, seed=seed)
    alone = arm_of(NO_RECOMMENDER, None, measured.pop(0), None)
    specs = [str(fix) if fix else None for fix in tried]
    main, *others = (
        Scenario(
            follow=rate,
            arms=(alone, *(arm_of(spec or name, spec, measured.pop(0), alone) for spec in specs)),
        )
        for rate in rates
    )
    settings = {"model": name, "fixes": specs[1:], "rounds": rounds, "follow": rates, "n": n}
    return Simulation(
        notes=distinct([_LABEL], data.notes, notes),
        provenance=provenance(data.sources, seed=seed, merit=merit, runs=runs, **settings),
        data=size_of(log),
        n=n,
        runs=runs,
        follow=main.follow,
        merit=merit,
        assumptions=_assumptions(main.follow, merit),
        start_evenness=evenness(popularity(log)),
        start_similarity=mean_similarity(log),
        arms=main.arms,
        other_rates=tuple(others),
        best_fix=best_fix(main.arms[1], main.arms[2:]),
        details=_details(data, main.arms, picks / runs),
    )


def _run(
    judge: Judge,
    arms: Sequence[tuple[ModelFactory | None, Fix | None, float]],
    *,
    rounds: int,
    runs: int,
    merit: float,
    seed: int,
) -> tuple[list[list[list[Measures]]], NDArray[np.int64], list[str]]:
    """Play all arms on the same draws.

    Returns:
        The measures by arm, run and round; each arm's picks of each item in all runs; and notes.
    """
    picks = np.zeros((len(arms), len(judge.item_ids)), np.int64)
    measured: list[list[list[Measures]]] = [[[] for _ in range(runs)] for _ in arms]
    notes: list[str] = []
    for run, number in track(product(range(runs), range(rounds)), "Simulating", runs * rounds):
        if number == 0:
            users = SimulatedUsers(judge.train, merit, np.random.default_rng([seed, run]))
            loops = [Loop(judge, *arm) for arm in arms]
        draws = users.next_round(judge.n)
        for loop, of_arm in zip(loops, measured, strict=True):
            of_arm[run].append(loop.play(users.tastes, draws))
        if number == rounds - 1:
            picks += [popularity(loop.log) - judge.listeners for loop in loops]
        if measured[0][run][-1].satisfaction is None:
            notes = [warning("In some rounds nobody picks anything, so satisfaction is undefined.")]
    return measured, picks, [*notes, *(note for loop in loops for note in loop.notes)]


def _details(data: Data, arms: Sequence[Arm], picks: NDArray[np.float64]) -> Details:
    """Return each item's users at the start, and its mean picks in each of the first arms."""
    fields = [Field("listeners", "Users at the start", popularity(data.log))]
    fields += [
        Field(f"picks {arm.name}", f"Picks: {arm.name}", own, meaning="Simulated, in all rounds.")
        for arm, own in zip(arms, picks, strict=False)
    ]
    names = data.items.names_for(data.log.item_ids) if data.items else None
    return Details(Listing("item", data.log.item_ids, fields, names), item_table=data.items)


def _rates(follow: Iterable[float | str] | float | str) -> list[float]:
    rates = [follow] if isinstance(follow, str) or not isinstance(follow, Iterable) else [*follow]
    if not rates:
        raise InputError(f"{option('follow')} must be one share or more, such as 0.5.")
    return list(dict.fromkeys(share_of("follow", rate) for rate in rates))


def _fixes(fixes: Iterable[Fix | str] | Fix | str) -> list[Fix]:
    """Return the fixes, without any that repeats another."""
    given = [fixes] if isinstance(fixes, Fix | str) else fixes
    parsed = [parse_fix(each) if isinstance(each, str) else each for each in given]
    return list({str(each): each for each in parsed}.values())


def _check_size(log: Interactions, *, arms: int, rounds: int, n: int) -> None:
    if min(log.matrix.shape) < 2:
        raise InputError(
            f"A simulation needs two users and two items, and {log.source.name} has fewer."
        )
    logs = 8 * (arms + 4) * log.matrix.nnz * (1 + PACE * rounds)
    tastes, draws = 40 * TOPICS * sum(log.matrix.shape), 8 * PACE * log.matrix.nnz * (n + 64)
    check_memory(logs + tastes + draws, "The simulation", "Use fewer rounds, or a sample of users.")


def _assumptions(follow: float, merit: float) -> tuple[str, ...]:
    return (
        f"Tastes are hidden from the recommender. Each user's taste is a mix of {TOPICS} topics "
        "that were fitted to the whole log, and it never changes.",
        f"In each round a user picks new items: on average {PACE:.0%} as many as they had at the "
        "start. No user and no item is new.",
        f"For {follow:.0%} of their picks, users turn to their list. They read it from the top, "
        "and take an item with a chance that rises with their liking and falls with its position.",
        "Otherwise, or if they take nothing, they find an item alone, by their taste and by the "
        "item's popularity in the first log.",
        f"{merit:.0%} of an item's popularity, on a log scale, is deserved and makes users like "
        "it. The rest only makes them find it.",
        "All arms share their random numbers, so they differ only by what was recommended.",
    )
