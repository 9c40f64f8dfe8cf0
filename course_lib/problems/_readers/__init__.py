"""Reading samples from a user's CSV and svmlight files."""
