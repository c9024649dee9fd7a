"""The one step that turns a table of any shape into one with a row for each pair."""
