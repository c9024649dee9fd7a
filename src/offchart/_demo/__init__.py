"""`demo`: the main job on a simulated music catalogue."""
