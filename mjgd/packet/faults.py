"""The error that reading a packet raises when the packet itself is at fault."""

from mjgd.model.findings import Finding


class Malformed(Exception):
    """Part of a packet cannot be read. `validate` reports the findings and goes on."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(findings[0].message)
        self.findings = findings
