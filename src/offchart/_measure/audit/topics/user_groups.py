"""What niche, middle and mainstream users get."""

from offchart._evaluate.records import UserGroup
from offchart._measure.audit.run import Run


def measure(run: Run) -> tuple[UserGroup, ...]:
    """Return each group's precision, and how well its lists match its own taste."""
    return run.tastes.served(run.outcome)
