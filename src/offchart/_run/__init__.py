"""The scheduled job: judge the last period, learn, choose a fix, and serve the next."""
