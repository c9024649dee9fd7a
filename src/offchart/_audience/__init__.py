"""`audience`: the best users for each item."""
