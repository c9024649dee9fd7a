"""Features that correct popularity bias."""
