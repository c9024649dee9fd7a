"""Warnings on a batch of lists: what fell short."""

import numpy as np

from offchart._base.errors import option
from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._fixes.candidates import Top
from offchart._ranking.business import BusinessRules
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker


def missed_quotas(top: Top, quotas: Quotas) -> list[str]:
    """Name the group that live serving left furthest from its quota, if by more than a slot."""
    listed = top.items[top.items >= 0]
    slots = np.bincount(listed, minlength=quotas.shares.shape[0]) @ quotas.shares
    wanted = np.clip(slots, quotas.floors * len(listed), quotas.caps * len(listed))
    worst = int(np.abs(wanted - slots).argmax())
    if abs(wanted[worst] - slots[worst]) <= 1:
        return []
    text = (
        f"Live serving only approaches quotas. The furthest is {quotas.column} "
        f'"{quotas.groups[worst]}", with {slots[worst] / len(listed):.2%} of the slots where its '
        f"bound is {wanted[worst] / len(listed):.2%}. A batch that is not live meets them exactly, "
        "or says that it cannot."
    )
    return [warning(text)]


def too_shallow(ranker: Ranker) -> list[str]:
    """Say if an export has no more candidates than a list has slots."""
    export = ranker.scorer.export
    if not export or export.longest > ranker.n:
        return []
    text = (
        f"{export.source.name} is too shallow to re-rank: the fix can reorder each list, but add "
        f"nothing to it. Export each user's top {20 * ranker.n:,} or more."
    )
    return [warning(text)]


def shortfalls(
    ranker: Ranker, user_ids: Ids, top: Top, rules: BusinessRules, *, fill: bool
) -> list[str]:
    """Count the users whose list is short or missing."""
    lengths = (top.items >= 0).sum(axis=1)
    missing = int((lengths == 0).sum() + (user_ids.find(ranker.train.user_ids) < 0).sum())
    short = int(((lengths > 0) & (lengths < rules.n)).sum())
    faults = [f"{counted(missing, 'user')} got no list"] if missing else []
    if short:
        faults.append(f"{counted(short, 'user')} got a short list, of fewer than {rules.n} items")
    why = (
        "The catalogue has no more."
        if fill
        else f"{option('fill')} adds popular items to such lists."
    )
    if rules.quotas:
        why = "They have no more candidates that the rules allow."
    return [warning(f"{' and '.join(faults)}. {why}")] if faults else []
