"""`audio similar`: networks from the sound itself."""
