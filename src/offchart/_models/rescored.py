"""The old home of `bayes_neighbors`, until every import names `similarity`."""

from offchart._models.similarity import bayes_neighbors

__all__ = ["bayes_neighbors"]
