"""Niche, middle and mainstream users, and how well lists match each user's own mix.

The groups follow Abdollahpouri et al. (2019), "The unfairness of popularity bias in
recommendation": the fifth of users with the least popular tastes, the fifth with the most, and
the rest.
"""

import numpy as np
from numpy.typing import NDArray

from offchart._data.interactions import activity, popularity
from offchart._data.sparse import pattern
from offchart._engine.blocks import spans
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import HEAD, MID, TAIL
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.records import Mix, UserGroup

GROUPS = "niche", "middle", "mainstream"
_USERS_PER_BLOCK = 8192


class Tastes:
    """The taste of each user of a judge's training log.

    Attributes:
        mixes: Shape (users, 3). The shares of head, mid and tail in each user's own items.
        groups: Shape (users,). Places in GROUPS, by the mean listeners of a user's items.
    """

    def __init__(self, judge: Judge) -> None:
        train = judge.train
        traits = np.column_stack([np.eye(3)[judge.history_parts], popularity(train)])
        blocks = spans(len(train.user_ids), _USERS_PER_BLOCK)
        sums = np.concatenate([pattern(train.matrix[users]) @ traits for users in blocks])
        means = sums / activity(train)[:, None]
        low, high = np.quantile(means[:, 3], [0.2, 0.8])
        self.mixes = means[:, :3]
        self.groups = 1 - (means[:, 3] < low) + (means[:, 3] > high)

    def members(self, judge: Judge) -> dict[str, NDArray[np.bool_]]:
        """Return which judged users are in each group that has any. Cold users are in none."""
        groups = np.where(judge.train_rows >= 0, self.groups[judge.train_rows], -1)
        return {name: groups == at for at, name in enumerate(GROUPS) if at in groups}

    def served(self, outcome: Outcome) -> tuple[UserGroup, ...]:
        """Return what each group gets, from an outcome that has kept its lists."""
        judge, records = outcome.judge, []
        parts = np.append(judge.parts, [-1, -1]).astype(np.int8)[outcome.lists]
        by_part = np.column_stack([(parts == part).sum(axis=1) for part in (HEAD, MID, TAIL)])
        for name, members in self.members(judge).items():
            if members.sum() == 1:  # its figures would be that person's
                records.append(UserGroup(group=name, users=1))
                continue
            own, slots = self.mixes[judge.train_rows[members]], by_part[members]
            lengths = slots.sum(axis=1)
            listed = slots[lengths > 0] / lengths[lengths > 0, None]
            gaps = np.abs(listed - own[lengths > 0]).sum(axis=1) / 2
            record = UserGroup(
                group=name,
                users=len(own),
                precision=outcome.hits[members].mean() / judge.n if judge.test else None,
                own=_mean_mix(own),
                listed=_mean_mix(listed) if len(listed) else None,
                mix_gap=gaps.mean() if len(listed) else None,
            )
            records.append(record)
        return tuple(records)


def _mean_mix(mixes: NDArray[np.float64]) -> Mix:
    head, mid, tail = mixes.mean(axis=0)
    return Mix(head=head, mid=mid, tail=tail)
