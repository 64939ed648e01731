"""One writer for each format, from blocks to text."""
