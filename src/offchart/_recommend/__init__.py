"""`recommend`: each user's list, under any fix."""
