"""What the figures share: parts of charts and diagrams, layouts, checks and controls."""
