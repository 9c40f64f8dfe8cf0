"""Boards: pictures that you edit by hand, and whose values are ordinary Python data."""
