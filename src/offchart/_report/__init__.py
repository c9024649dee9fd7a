"""The page, the charts and the terminal. No feature's words live here."""
