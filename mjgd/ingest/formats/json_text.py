"""JSON text as Python values, with decimals as they were written and repeated keys marked.

jiter parses lines and whole documents. The json module takes what jiter refuses, to mark a repeated
key, to allow half a surrogate pair or a raw tab, or to name the fault. It also finds the list in a
document that is streamed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from typing import Any

from mjgd.ingest.encoding import EncodingError
from mjgd.ingest.formats.content import Content, line_ends
from mjgd.ingest.json_split import ListParser, Split
from mjgd.ingest.nested import DECODER, TOO_DEEP, RepeatedKeyError, from_json
from mjgd.ingest.values import quoted
from mjgd.model.errors import InputError, LimitError

# Some values of a file, as a list or a Split, with the number of each one's line.
Chunk = tuple[Sequence[int], Any]

LINE_SUFFIXES = (".jsonl", ".ndjson")
_SPACE = re.compile(r"\s*")
_OPENING = re.compile(
    r'\s{0,99}\{\s{0,99}"[^"]{0,99}"'
)  # of an object, to the end of its first key
_WHOLE = ListParser()


def parse(data: bytes, name: str, line: int = 1) -> list[Any]:
    """Each JSON value in a text that starts on `line`."""
    with suppress(ValueError):
        return [from_json(data)]
    stream = JsonStream([data], name, line)
    return [stream.value() for _ in iter(stream.peek, "")]


def repeated_key(error: RepeatedKeyError, place: str) -> InputError:
    problem = f"the key {quoted(str(error))} stands twice in one object"
    return InputError(problem, place=place, fix="Keep only one of them.")


@contextmanager
def placed(place: Callable[[], str]) -> Iterator[None]:
    """Name the place of a repeated key, or of stray bytes, which a lookup does not know."""
    try:
        yield
    except RepeatedKeyError as error:
        raise repeated_key(error, place()) from None
    except EncodingError as error:
        error.place = error.place or place()
        raise


def has_value_on_each_line(content: Content) -> bool:
    """Whether the first line is one whole value, and another follows or the name says so."""
    is_named_so = content.suffix in LINE_SUFFIXES and content.opening.startswith(b"{")
    if not (is_named_so or _has_second_line(content.text())):
        return False  # a document on one line is not loaded to find that out
    lines = (line for _, block in content.blocks() for line in block.splitlines() if line.strip())
    try:
        first, second = next(lines, b""), next(lines, None)
        return bool(second or is_named_so) and len(parse(first, content.name)) == 1
    except LimitError:  # only a document may have so long a line
        return is_named_so
    except InputError:
        return False


def _has_second_line(pieces: Iterable[bytes]) -> bool:
    has_ended = False
    for piece in pieces:
        end = 0 if has_ended else min(at % (len(piece) + 1) for at in map(piece.find, b"\r\n"))
        if piece[end:].strip():
            return True
        has_ended = has_ended or end < len(piece)
    return False


def json_lines(
    name: str, blocks: Iterable[tuple[int, bytes]], parser: ListParser = _WHOLE
) -> Iterator[Chunk]:
    """The objects in blocks of JSON Lines, each block with the number of its first line."""
    for line, block in blocks:
        start = 0
        while start < len(block):
            end = block.find(b"\n", start + parser.chunk_bytes) + 1 or len(block)
            lines = line_ends(text := block[start:end]) + (not text.endswith((b"\n", b"\r")))
            numbers, values = _objects(name, range(line, line + lines), text, parser)
            if values:
                yield numbers, values
            start, line = end, line + lines


def _objects(name: str, numbers: Sequence[int], text: bytes, parser: ListParser) -> Chunk:
    values = as_list(text.removesuffix(b"\n").replace(b"\n", b","), parser)
    if len(values) != len(numbers):  # as where a line is blank
        numbers = list(compress(numbers, lines := text.splitlines()))
        values = as_list(b",".join(lines := list(filter(None, lines))), parser)
        if len(values) != len(lines):
            each = [parse(own, name, number) for number, own in zip(numbers, lines, strict=True)]
            numbers = [number for number, own in zip(numbers, each, strict=True) for _ in own]
            values = [value for own in each for value in own]
    if not isinstance(values, Split) and set(map(type, values)) - {dict}:
        number = next(n for n, v in zip(numbers, values, strict=True) if type(v) is not dict)
        place, fix = f"{name}, line {number}", "Put one object on each line."
        raise InputError("this line is not one JSON object", place=place, fix=fix)
    return numbers, values


def as_list(text: bytes, parser: ListParser) -> list[Any] | Split:
    """The values between some commas, or none if the parser refuses them."""
    with suppress(ValueError):
        return parser(b"[%b]" % text)
    return []


class JsonStream:
    """A JSON text that comes in pieces, of which only the value being parsed is held."""

    def __init__(
        self, pieces: Iterable[bytes], name: str, line: int = 1, parser: ListParser = _WHOLE
    ) -> None:
        self._pieces, self._name, self._parser = iter(pieces), name, parser
        self._text, self._at = "", 0
        self._refused_to = 0  # the entries before this are parsed one by one
        self._line, self._column = line, 0  # where `_text` starts

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._read_more():
                    raise self._fault(error.msg.removesuffix(" at"), error.pos) from None
            except (RecursionError, ValueError):
                raise InputError(TOO_DEEP, place=self._place(self._at)) from None
            else:
                # A piece may end inside a number, as after the `1e+` of `1e+5`.
                if end + len("e+") < len(self._text) or not self._read_more():
                    self._at = end
                    return value

    def entries(self, path: Sequence[str], around: dict[str, Any]) -> Iterator[Any]:
        """Each entry of the list that these keys lead to in the next value.

        All else that the objects on the way hold is put in `around`, with that list left empty.
        Entries that the parser only splits come together, as one Split.
        """
        if not path:
            for _ in self._members("[", "]"):
                values = self._several_values() or [self.value()]
                yield from [values] if isinstance(values, Split) else values
            return
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._fault("Expecting a key in double quotes", self._at)
            if (key := self.value()) in around:
                raise RepeatedKeyError(key)
            self._expect(":")
            if key == path[0] and self.peek() == ("{" if path[1:] else "["):
                inner: Any = {} if path[1:] else []
                yield from self.entries(path[1:], around.setdefault(key, inner))
            else:
                around[key] = self.value()

    def require_end(self) -> None:
        if self.peek():
            raise self._fault("Extra data", self._at)

    def _several_values(self) -> list[Any] | Split:
        """The next entries of a list, up to a later one that opens as the first does.

        The text up to there is whole entries exactly if it can be parsed as a list.
        """
        opening = _OPENING.match(self._text, self._at)
        if not opening or self._at < self._refused_to:
            return []
        end = self._text.find("," + opening[0], self._at + self._parser.chunk_bytes)
        end = end if end > 0 else self._text.rfind("," + opening[0], self._at)
        if end > 0 and (values := as_list(self._text[self._at : end].encode(), self._parser)):
            self._at = end
            return values
        self._refused_to = end if end > 0 else len(self._text)
        return []

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        """Stop at each member of a list or an object, for the caller to take it."""
        self._expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() != closing:
                self._expect(",")
                yield
        self._at += 1

    def _expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._fault(f"Expecting {mark!r}", self._at)
        self._at += 1

    def _read_more(self) -> bool:
        """Drop what was parsed, and make the rest several times as long. False at the end."""
        pieces, wanted = [], 3 * (len(self._text) - self._at)
        for piece in self._pieces:
            pieces.append(piece.decode())
            if (wanted := wanted - len(piece)) < 0:
                break
        if pieces:
            self._line, self._column = self._position(self._at)
            self._text, self._at = "".join([self._text[self._at :], *pieces]), 0
            self._refused_to = 0
        return bool(pieces)

    def _position(self, at: int) -> tuple[int, int]:
        start = self._text.rfind("\n", 0, at) + 1
        return self._line + self._text.count("\n", 0, at), at - start + (not start) * self._column

    def _place(self, at: int) -> str:
        return f"{self._name}, line {self._position(at)[0]}"

    def _fault(self, reason: str, at: int) -> InputError:
        at = min(at, len(self._text.rstrip()))
        problem = f"this is not JSON ({reason}, column {self._position(at)[1] + 1})"
        fix = "Remove any comment, code fence or trailing comma. Or the file may be cut short."
        return InputError(problem, place=self._place(at), fix=fix)
