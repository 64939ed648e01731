"""The parts of a disclosure. The published JSON Schema is generated from them."""
