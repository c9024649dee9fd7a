"""`sweep`: one recommender under several fixes."""
