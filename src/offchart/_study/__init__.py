"""`study`: a blind test with real listeners."""
