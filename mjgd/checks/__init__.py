"""The rules a packet must meet, a file per topic, and the verdict."""
