"""Logs, exports, edge lists and item tables: which column means what."""
