"""Results and findings as text, JSON and pages."""
