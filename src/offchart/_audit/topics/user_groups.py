"""What niche, middle and mainstream users get."""

from offchart._audit.run import Run
from offchart._evaluate.records import UserGroup


def measure(run: Run) -> tuple[UserGroup, ...]:
    """Return each group's precision, and how well its lists match its own taste."""
    return run.tastes.served(run.outcome)
