"""Types and vocabulary that every layer shares. No I/O."""
