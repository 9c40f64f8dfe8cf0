"""Checking and scaling the arrays that a user makes a problem from."""
