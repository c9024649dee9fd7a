"""Split a log for testing."""

from offchart._core.arguments import LogLike, log_or_train
from offchart._core.holdout import SplitBy, check_split, split_log
from offchart._core.interactions import Interactions
from offchart._inputs.api import read_interactions


@log_or_train
def split(
    log: LogLike, *, by: SplitBy = "random", test_share: float = 0.2, seed: int = 0
) -> tuple[Interactions, Interactions]:
    """Return a log's training pairs and its test pairs.

    Args:
        log: What `read_interactions` takes or returns.
        by: "random" holds out a share of each user's pairs, but never their only one. "time"
            holds out the pairs that began last.
        test_share: The share of pairs to hold out.
    """
    check_split(by, test_share, seed)
    return split_log(read_interactions(log), by=by, test_share=test_share, seed=seed)
