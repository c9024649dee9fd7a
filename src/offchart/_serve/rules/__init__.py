"""The kinds of rule that a policy can hold. Each is one file, listed in `manifest.py`."""
