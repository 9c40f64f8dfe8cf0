"""Controls and layouts that the figures share."""
