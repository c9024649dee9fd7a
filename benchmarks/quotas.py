"""The time of quotas beside that of a plain `recommend --policy`.

python -m benchmarks.quotas [USERS]   # a million by default, which needs about 12 GB
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import offchart as oc
from benchmarks.harness import print_heading, print_row, timed
from benchmarks.logs import log_of
from offchart._base.reading import Source
from offchart._data.ids import Ids
from offchart._data.inputs.export import Export
from offchart._data.records import provenance
from offchart._engine.blocks import spans
from offchart._fixes.protocol import Fix
from offchart._models.fitted import exported
from offchart._ranking.business import BusinessRules
from offchart._ranking.ranker import Ranker
from offchart._serve.fitting import contents_of, fit_rules

ITEMS, CANDIDATES, GROUPS = 20_000, 200, 1000
# Each group is held to within a tenth of an even share.
QUOTA = {str(group): (0.9 / GROUPS, 1.1 / GROUPS) for group in range(GROUPS)}


def simulated(users: int) -> tuple[oc.Interactions, oc.Scorer]:
    """Return a log, and an export that leans on the first items."""
    generator = np.random.default_rng(0)
    items, scores = np.empty((users, CANDIDATES), np.int32), np.empty((users, CANDIDATES))
    for rows in spans(users, 20_000):
        shape = rows.stop - rows.start, CANDIDATES
        drawn = np.cumsum(generator.integers(1, np.arange(CANDIDATES) * 2 + 3, shape), axis=1)
        values = generator.lognormal(size=shape) * (drawn + 20.0) ** -0.3
        order = np.argsort(-values, axis=1)
        # Steps of 1 or more keep the items of one user distinct.
        items[rows] = np.take_along_axis(
            np.minimum(drawn, ITEMS - shape[1] + np.arange(shape[1])), order, axis=1
        )
        scores[rows] = np.take_along_axis(values, order, axis=1)
    played = np.ones(users, np.float32), np.arange(users) % ITEMS, np.arange(users + 1)
    log = log_of(csr_array(played, shape=(users, ITEMS)))
    starts = np.arange(users + 1) * CANDIDATES
    export = Export(
        name="export",
        user_ids=log.user_ids,
        item_ids=Ids(range(ITEMS)),
        lists=csr_array((scores.ravel(), items.ravel(), starts), shape=(users, ITEMS)),
        sizes=np.diff(starts),
        has_scores=True,
        has_rising_scores=False,
        notes=(),
        source=Source("the export"),
    )
    return log, exported(export)


def policy_of(fix: Fix, ranker: Ranker) -> oc.Policy:
    """Return the policy of a fix at a set strength, frozen and live."""
    rules, origin = fit_rules(fix, fix, ranker), provenance({}, seed=None)
    return oc.Policy(contents_of(rules, ranker, BusinessRules(), origin))


def compare(users: int) -> list[str]:
    """Time both from an export in memory to a written file, and count the groups that move."""
    log, export = simulated(users)
    policy = policy_of(oc.Prices(strength=0.3), Ranker(log, export))
    sellers = np.random.default_rng(1).permutation(ITEMS) % GROUPS
    rules = {"items": pd.DataFrame({"item": range(ITEMS), "seller": sellers}), "by": "seller"}
    times, outside = [], []
    with TemporaryDirectory() as folder:
        path = Path(folder, "lists.parquet")
        for given in {}, rules | {"quota": QUOTA}:
            work = timed(lambda g=given: oc.recommend(log, export, fix=policy, **g).write(path))
            shown = pd.read_parquet(path, columns=["item"])["item"].astype(int)
            shares = np.bincount(sellers[shown], minlength=GROUPS) / len(shown) * GROUPS
            times.append(work.cpu)
            outside.append(int((np.abs(shares - 1) > 0.1 + 1e-9).sum()))
    seconds = [f"{each:.1f} s" for each in times]
    return [f"{users:,}", *seconds, f"{times[1] / times[0]:.1f}", *map(str, outside)]


def main(users: int = 1_000_000) -> None:
    compare(2000)  # Compiles the kernels.
    outside = "Groups out of bounds, plain", "With quotas"
    print_heading("Users", "CPU, plain", "CPU, with quotas", "Ratio", *outside)
    print_row(*compare(users))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
