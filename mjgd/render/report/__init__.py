"""One packet as a page, a figure or a table."""
