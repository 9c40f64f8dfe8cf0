"""Guards and conveniences around the rewriter."""
