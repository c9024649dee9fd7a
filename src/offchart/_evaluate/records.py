"""What is measured of one set of lists. docs/metrics.md defines each metric."""

from offchart._data.records import Record
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.outcome import Outcome


class DataSize(Record):
    """The size of a log. Interactions are distinct pairs."""

    users: int
    items: int
    interactions: int


class Recommender(Record):
    """The metrics of one recommender's lists. Those of accuracy are None without test data.

    Each field after `name` is an entry of `METRICS`. A new one needs a default, so that stored
    results still open.
    """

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
    unknown_share: float | None = None
    value: float | None = None


def measure(name: str, outcome: Outcome) -> Recommender:
    """Return every metric of an outcome. A user with no list counts 0."""
    values = {key: metric.of(outcome) for key, metric in METRICS.items()}
    return Recommender.model_validate({"name": name, **values})


class Setting(Recommender):
    """The metrics of a recommender under one fix, which `fix` gives as a SPEC."""

    fix: str | None


class Interval(Record):
    """A difference, and the ends of its interval: at 95%, unless its record gives the level."""

    difference: float
    low: float
    high: float


class Mix(Record):
    """Shares of head, mid and tail."""

    head: float
    mid: float
    tail: float


class UserGroup(Record):
    """What niche, middle or mainstream users get. A group of one user has no figures.

    Attributes:
        own: The mean mix of their own items. `listed` is that of their lists.
        mix_gap: The mean share of a list that would have to move to match its user's own mix.
    """

    group: str
    users: int
    precision: float | None = None
    own: Mix | None = None
    listed: Mix | None = None
    mix_gap: float | None = None
