"""Figures of gradients and rewrites, for lectures 14 and 15."""
