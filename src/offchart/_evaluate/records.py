"""What is measured of one set of lists. docs/metrics.md defines each metric."""

from offchart._core.records import Record


class DataSize(Record):
    """The size of a log. Interactions are distinct pairs."""

    users: int
    items: int
    interactions: int


class Recommender(Record):
    """The metrics of one recommender's lists. Those of accuracy are None without test data."""

    name: str
    precision: float | None
    recall: float | None
    ndcg: float | None
    epc: float
    evenness: float | None
    catalog_coverage: float
    user_coverage: float
    mean_popularity: float | None
    efd: float
    entropy: float | None
    users: int
    covered_items: int
    correct_items: int | None
    top_share: float | None
    head_share: float | None
    mid_share: float | None
    tail_share: float | None
    tail_hit_share: float | None


class Setting(Recommender):
    """The metrics of a recommender under one fix, which `fix` gives as a SPEC."""

    fix: str | None


class Interval(Record):
    """A difference, and the ends of its 95% paired bootstrap interval over users."""

    difference: float
    low: float
    high: float


class Mix(Record):
    """Shares of head, mid and tail."""

    head: float
    mid: float
    tail: float


class UserGroup(Record):
    """What niche, middle or mainstream users get.

    Attributes:
        own: The mean mix of their own items. `listed` is that of their lists.
        mix_gap: The mean share of a list that would have to move to match its user's own mix.
    """

    group: str
    users: int
    precision: float | None
    own: Mix
    listed: Mix | None
    mix_gap: float | None
