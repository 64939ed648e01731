"""Two evaluations of the same items, side by side."""
