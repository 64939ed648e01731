"""The public functions, which join the layers."""
