"""`items`: which items get past the stack that ships, and which are false alarms."""
