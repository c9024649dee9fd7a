"""What an audit finds out about each recommender, beyond its metrics. One file a topic."""
