"""The old home of these names, until every import names `models`."""

from offchart._models.models import ModelFactory, as_factory

__all__ = ["ModelFactory", "as_factory"]
