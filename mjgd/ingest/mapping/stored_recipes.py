"""The recipes for Bedrock in the manual of 1.1, which counted a reply with no verdict as clear."""

import re

from mjgd.ingest.stored_reading import verdicts_before
from mjgd.model.source import Source

_PATH = re.compile(r"(\$[.\w]*?)(\.assessments\[\*\]\.\{guard\})?\.\.action")
_VERDICT = "{0}..[?@ == 'BLOCKED' || @ == 'ANONYMIZED' || @ == 'NONE' && {0}.action == 'NONE']"


def with_bedrock_failures(source: Source) -> Source:
    """The source with the `error_where` that the manual now gives such a recipe."""
    path = _PATH.fullmatch(source.decision) if isinstance(source.decision, str) else None
    if not path or source.error_where or verdicts_before("1.2") or "BLOCKED" not in source.flag:
        return source
    if ("" if path[2] else "GUARDRAIL_INTERVENED") not in source.clear:
        return source
    return source.model_copy(update={"error_where": {_VERDICT.format(path[1]): ("",)}})
