"""Counting, bounding and statistics. No I/O."""
