"""Running guards on items, for those who have no results file yet."""
