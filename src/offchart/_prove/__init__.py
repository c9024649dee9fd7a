"""Features that show whether a fix works."""
