"""Each static item's outcome under a rule: from rows, or bounded from withheld counts."""
