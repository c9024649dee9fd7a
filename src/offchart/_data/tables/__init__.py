"""Tables in and out of files and data frames."""
