"""Escaping of untrusted text for terminals, XML, Markdown, LaTeX and spreadsheets."""

import re
import unicodedata
from collections.abc import Callable

# Control codes, line separators, the marks that reorder text, and what XML refuses.
_INVISIBLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

# GitHub makes links, mentions, emoji and mathematics of these even when they are escaped, and
# leaves them alone only in a code span. No character of a word can end a span or a table's cell.
_WORD = re.compile(r"[\w@#:/.$%+=?&~-]+")
_LIVE_WORD = re.compile(r"[@$]|#\w|://|www\.|:[\w+-]+:|\bGH-\d", re.IGNORECASE)
_MARKDOWN = re.compile(r"[\\*\[\]!~#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;", "`": "&#96;"})
_OPENS_A_BLOCK = re.compile(r"^(\d*)((?<!\d)[-+=]|(?<=\d)[.)](?=\s|$))")

_LATEX = {character: "\\" + character for character in "#$%&_"} | {
    "{": r"\textbraceleft{}",  # BibTeX counts a brace even after a backslash
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_LONGEST_LATEX_WORD = 24
_LATEX_LIGATURE = re.compile(r"([-',])(?=\1)")
_LATEX_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LATEX_LETTERS = "ßæÆøØœŒłŁı–—‘’“”"

# Where the list separator is a semicolon, a spreadsheet starts a cell after each one too.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


def spelt_out(text: str, can_show: Callable[[str], bool]) -> str:
    """The text with each character that cannot be shown as its escape."""
    return "".join(c if can_show(c) else ascii(c)[1:-1] for c in text)


def visible(text: str) -> str:
    """One line that XML accepts, with each control character spelt out as its escape."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown(text: str) -> str:
    text, parts, done = visible(text).strip(), [], 0
    for word in _WORD.finditer(text):
        if _LIVE_WORD.search(word[0]):
            parts += [_markdown_prose(text[done : word.start()]), f"`{word[0]}`"]
            done = word.end()
    return _OPENS_A_BLOCK.sub(r"\1\\\2", "".join([*parts, _markdown_prose(text[done:])]))


def _markdown_prose(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text).translate(_ENTITIES)


def latex(text: str) -> str:
    """Text for any engine: a character that pdfLaTeX has no glyph for is spelt out."""
    shown = spelt_out(unicodedata.normalize("NFC", visible(text)), _in_latex)
    return " ".join(map(_latex_word, shown.split(" ")))


def _latex_word(word: str) -> str:
    """Escape one word. A long one gets break points, so that it fits a column."""
    step = len(word) if len(word) <= _LONGEST_LATEX_WORD else 6
    parts = (word[start : start + step] for start in range(0, len(word), step or 1))
    joined = r"\allowbreak{}".join("".join(_LATEX.get(c, c) for c in part) for part in parts)
    return _LATEX_LIGATURE.sub(r"\1\\kern0pt{}", joined)


def _in_latex(character: str) -> bool:
    if character.isascii() or character in _LATEX_LETTERS:
        return True
    letter, *accents = list(unicodedata.normalize("NFD", character))
    accented = len(accents) == 1 and accents[0] in _LATEX_ACCENTS
    return accented and letter.isascii() and character < "\u0180"


def spreadsheet(text: str) -> str:
    """Escape a cell: put an apostrophe before anything a spreadsheet would run as a formula."""
    return _FORMULA.sub(r"\1'", visible(text))
