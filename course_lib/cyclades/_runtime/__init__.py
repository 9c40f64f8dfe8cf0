"""Threads, compiled loops and checks: what makes a schedule run fast and safely."""
