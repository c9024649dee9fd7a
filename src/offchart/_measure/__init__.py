"""Features that measure popularity bias."""
