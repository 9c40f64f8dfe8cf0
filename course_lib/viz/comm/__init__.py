"""Figures of messages and collectives, for lectures 01 to 05."""
