"""Figures of conflicts, races and schedules, for lectures 06 and 07."""
