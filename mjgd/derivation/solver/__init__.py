"""What counts establish without rows: whether they can all be true, and what they leave open."""
