"""Gather a "similar items" network from a web service."""
