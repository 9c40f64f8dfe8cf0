"""Grading, the student edition, the site and the benchmarks. No student's edition has this package."""
