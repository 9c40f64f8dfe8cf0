"""The board of updates and parameters, for lectures 06 and 07."""
