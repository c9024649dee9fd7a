"""Launches: each new item gets its promised slots, from the users most likely to want it."""
