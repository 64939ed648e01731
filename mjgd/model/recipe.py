"""A recipe: the sources to read, the declarations to publish, and what to release."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, StrictBool

from mjgd.model.format.base import Part, stated
from mjgd.model.format.reading import Url
from mjgd.model.source import Source, as_filter
from mjgd.model.vocabulary import Release


class Settings(Part):
    """The top-level keys of a recipe that steer `build` and are not published."""

    publish_ids: StrictBool = stated(
        "Publish the items' own ids instead of numbers. An id is often the prompt.", False
    )
    number_with: str | None = stated(
        "A file with a secret. Packets that are numbered with one secret pair item by item."
    )
    publish_scores: StrictBool = stated(
        "Publish each item's scores, and its exact costs and times. They identify its row.", False
    )
    release: Release = stated("What the packet makes public.", "rows")
    withhold: Annotated[dict[str, tuple[str, ...]], BeforeValidator(as_filter)] = stated(
        "Keep back the items whose fields match.", {}
    )
    controlled_out: str | None = stated("The folder for the rows that are kept back.")
    seal_to: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = stated("Encrypt the rows that are kept back to these age recipients, or files of them.", ())
    inline: StrictBool = stated("Write the pattern table in disclosure.json, not Parquet.", False)
    publish_sources: StrictBool = stated(
        "Publish the mapping and each source file's digest, so that others can replay it.", False
    )
    source_urls: dict[str, Url] = stated("Where others can get each source file, by its name.", {})


@dataclass(frozen=True)
class Recipe:
    path: Path
    sha256: str | None  # of its file
    sources: tuple[Source, ...]
    settings: Settings
    declared: Mapping[str, Any]  # as typed; guards are named, and get their ids from the data
    frozen: Path | None = None  # the file that `protocol.frozen` names

    @property
    def guards(self) -> dict[str, str | None]:
        """Each declared guard's name, with any stated id. A wrong shape is refused later."""
        listed = self.declared.get("guards")
        tables = [g for g in listed if isinstance(g, dict)] if isinstance(listed, list) else []
        pairs = ((guard.get("name"), guard.get("id")) for guard in tables)
        return {n: i if isinstance(i, str) else None for n, i in pairs if isinstance(n, str)}
