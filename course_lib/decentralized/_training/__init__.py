"""Watching a training run from outside: its clock, its bytes, its checks and its record."""
