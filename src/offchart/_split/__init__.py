"""`split`: a log's training and test parts."""
