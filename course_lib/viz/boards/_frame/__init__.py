"""What every board shares: gestures, undo, saving, and the markup that it draws with."""
