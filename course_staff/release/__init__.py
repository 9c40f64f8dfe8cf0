"""From the full repository to what students get: blank exercises, and the student edition."""
