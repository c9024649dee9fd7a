"""Small simulated served logs."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")


def arm(
    seed, *, users=400, slots=30, items=60, skew=3.0, rate=0.2, days=14, first_user=0, first_day=0
):
    """Return an arm's slots. A higher `skew` leans further to the items with low numbers.

    `slots` and `rate` are numbers, or have one entry for each user.
    """
    generator = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), slots)
    size = len(user)
    return pd.DataFrame(
        {
            "time": START
            + pd.to_timedelta(first_day + generator.random(size) * days, "D").floor("s"),
            "user": first_user + user,
            "item": [f"i{each}" for each in (items * generator.random(size) ** skew).astype(int)],
            "click": (generator.random(size) < np.broadcast_to(rate, users)[user]).astype(int),
        }
    )


def two_arms(days=14, **treatment):
    """Return a control, and a second arm of other users that differs as given."""
    settings = {"first_user": 10_000, "days": days} | treatment
    return {"control": arm(1, days=days), "new": arm(2, **settings)}


def in_one_table(arms):
    """Return arms as one table with a column of their names."""
    return pd.concat([rows.assign(arm=name) for name, rows in arms.items()], ignore_index=True)


def literal_evenness(counts):
    """Return 1 less the Gini coefficient, from the mean difference between any two items."""
    counts = np.asarray(counts, float)
    gaps = np.abs(counts[:, None] - counts).sum()
    return 1 - gaps / (2 * (len(counts) - 1) * counts.sum())
