"""What was really served, by arm and period, and the verdict of an A/B test."""
