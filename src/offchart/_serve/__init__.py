"""A policy: a fitted fix that can be stored and served."""
