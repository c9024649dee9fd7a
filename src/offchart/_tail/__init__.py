"""`tail`: the long tail of a catalogue."""
