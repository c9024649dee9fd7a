"""The one place where lists meet a test set: metrics, groups and intervals."""
