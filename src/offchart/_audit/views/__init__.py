"""The sections of an audit's report. Each file has one, with its charts and tables."""
