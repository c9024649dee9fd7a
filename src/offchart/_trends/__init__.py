"""`trends`: rising items, and the users who found them early."""
