"""Derive, build and validate Minimum Joint Guardrail Disclosures."""
