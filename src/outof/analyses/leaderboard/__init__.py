"""`leaderboard`: which model is better."""
