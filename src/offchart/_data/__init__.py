"""Ids, logs and graphs, and how they are read and written."""
