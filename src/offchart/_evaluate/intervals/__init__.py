"""Every method of putting an interval around a figure."""
