"""Seeded damage to what mjgd reads, and what must hold of its answers."""
