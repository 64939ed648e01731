"""The versions of the tool and of the format."""

from typing import Final

TOOL_VERSION = "1.0.0"
FORMAT_VERSION: Final = "1.0"
