"""Sound files: reading, writing, tags, previews and synthesised tunes."""
