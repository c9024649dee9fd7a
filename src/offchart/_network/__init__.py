"""`network`: whether a network of similar items leads from the hits to the tail."""
