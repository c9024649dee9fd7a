"""Recommenders, each a source of blocks of scores."""
