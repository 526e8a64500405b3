"""Models that answered the same questions: their scores, their pairs and their ranks."""
