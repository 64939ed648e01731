"""A column of text, kept as codes into a list of texts so that each value is mapped only once.

Arrays cross between Arrow and NumPy as buffers: `pa.array` and `to_numpy` would import pandas.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from mjgd.ingest.nested import as_text
from mjgd.tensors.arrays import TEXT, look_up, numbers, text_array, to_arrow, used_codes
from mjgd.tensors.id_hash import hash_text, repeated
from mjgd.tensors.threads import in_slices

Array = NDArray[Any]
_MANY_TEXTS = 2**15
_PROBE = 256


def code_type(size: int) -> DTypeLike:
    return np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32


def first(mask: Array) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _surely_distinct(texts: pa.Array) -> bool:
    """True if hashes prove all texts distinct. For ids, this is faster than a hash table."""
    if len(texts) < _MANY_TEXTS:
        return False
    hashes = np.empty(len(texts), np.uint64)
    in_slices(lambda rows: np.copyto(hashes[rows], hash_text(texts[rows])), len(texts))
    return not len(repeated(hashes))


@dataclass(frozen=True)
class Cells:
    """Row `i` holds `texts[codes[i]]`. A null is the empty text."""

    texts: pa.Array
    codes: Array

    @classmethod
    def of(cls, texts: Sequence[str]) -> Cells:
        codes = defaultdict[str, int](count().__next__)
        rows = np.fromiter(map(codes.__getitem__, texts), np.int32, len(texts))
        return cls(text_array(list(codes)), rows.astype(code_type(len(codes))))

    @classmethod
    def constant(cls, text: str, rows: int) -> Cells:
        return cls(text_array([text]), np.zeros(rows, np.int8))

    @classmethod
    def numbering(cls, codes: Array) -> Cells:
        return cls(to_arrow(np.arange(codes.max(initial=0) + 1)).cast(TEXT), codes)

    @classmethod
    def from_arrow(cls, array: pa.Array) -> Cells:
        """Any array that Arrow can cast to text. A float becomes its shortest decimal."""
        if not pa.types.is_dictionary(array.type):
            if len(pc.unique(array[:_PROBE])) == _PROBE and not array.null_count:
                return cls(array.cast(TEXT), np.arange(len(array), dtype=np.int32))
            array = array.dictionary_encode()
        texts, indices = array.dictionary.cast(TEXT), array.indices
        if texts.null_count:
            texts = texts.fill_null(text_array([""])[0])
        codes = numbers(indices).astype(code_type(len(texts) + 1))
        if indices.null_count:
            codes[numbers(indices.is_null())] = len(texts)
            texts = pa.concat_arrays([texts, text_array([""])])
        return cls(texts, codes)

    @classmethod
    def concat(cls, parts: Sequence[Cells], *, distinct: bool = False) -> Cells:
        """Concatenate columns. With `distinct`, equal texts always share a code."""
        if not parts:
            return cls.of([])
        if len(parts) == 1 and not distinct:
            return parts[0]
        floats = [part.floats for part in parts if isinstance(part, FloatCells)]
        if len(floats) == len(parts) and not distinct:
            return FloatCells(np.concatenate(floats))
        rows = sum(map(len, parts))
        texts = pa.concat_arrays([p.texts for p in parts]) if len(parts) > 1 else parts[0].texts
        if (distinct or len(texts) * 8 < rows) and not _surely_distinct(texts):
            encoded = texts.dictionary_encode()
            texts = encoded.dictionary
            recode = numbers(encoded.indices).astype(code_type(len(texts)), copy=False)
        else:
            recode = np.arange(len(texts), dtype=code_type(len(texts)))
        if len(parts) == 1 and len(texts) == len(recode):  # they were distinct already
            return Cells(texts, parts[0].codes)
        codes = np.empty(rows, recode.dtype)
        row = text = 0
        for part in parts:
            own = recode[text : text + len(part.texts)]
            codes[row : row + len(part)] = look_up(own, part.codes)
            row, text = row + len(part), text + len(part.texts)
        return cls(texts, codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return str(self.texts[int(self.codes[row])].as_py())

    @property
    def nbytes(self) -> int:
        return int(self.texts.nbytes) + self.codes.nbytes

    @property
    def longest(self) -> int:
        """The bytes in the longest text."""
        return int(numbers(pc.binary_length(self.texts)).max(initial=0))

    def distinct(self) -> Cells:
        return Cells.concat([self], distinct=True)

    def take(self, rows: Array | slice) -> Cells:
        """Some rows, and only the texts that they use."""
        codes = self.codes[rows]
        used = used_codes(codes, len(self.texts))
        if used.all():
            return Cells(self.texts, codes)
        recode = (np.cumsum(used) - 1).astype(code_type(int(used.sum())))
        if not used[: used.sum()].all():
            codes = look_up(recode, codes)
        return Cells(self.texts.filter(to_arrow(used)), codes)

    def values(self) -> list[str]:
        values: list[str] = self.texts.to_pylist()
        return values

    def in_order(self) -> list[str]:
        """The distinct texts in the order in which they first appear."""
        seen = pc.unique(to_arrow(self.codes))
        return list(dict.fromkeys(self.texts.take(seen).to_pylist()))

    def apply(self, function: Callable[[str], Any], dtype: DTypeLike) -> Array:
        return look_up(np.array([function(text) for text in self.values()], dtype), self.codes)

    def rename(self, function: Callable[[str], str]) -> Cells:
        renamed = Cells.of([function(text) for text in self.values()])
        return Cells(renamed.texts, look_up(renamed.codes, self.codes))

    def blank(self) -> Array:
        """A mask of the rows that are empty or all whitespace."""
        empty = pc.equal(self.texts, text_array([""])[0])
        return self._rows_of(numbers(pc.or_(empty, pc.utf8_is_space(self.texts))))

    def equals(self, text: str) -> Array:
        return self._rows_of(numbers(pc.equal(self.texts, text_array([text])[0])))

    def contains(self, text: str) -> Array:
        return self._rows_of(numbers(pc.match_substring(self.texts, text)))

    def _rows_of(self, chosen: Array) -> Array:
        if chosen.all() or not chosen.any():
            return np.full(len(self), chosen.any())
        return look_up(chosen, self.codes)

    def plain(self) -> pa.Array:
        return self.texts.take(to_arrow(self.codes))

    def column(self) -> pa.Array:
        """A dictionary array for a tensor, in which an empty text is null."""
        used = self.take(slice(None))
        named = numbers(pc.binary_length(used.texts)) > 0
        recode = np.maximum(np.cumsum(named) - 1, 0).astype(used.codes.dtype)
        indices = to_arrow(used.codes)
        if not named.all():
            indices = to_arrow(look_up(recode, used.codes), used._rows_of(named))
        texts = used.texts.filter(to_arrow(named)).cast(pa.string())
        return pa.DictionaryArray.from_arrays(indices, texts, safe=False)


class FloatCells(Cells):
    """A column of doubles, NaN where empty. Only if it is read as text does it become text.

    Scores, latencies and costs are mostly distinct, and as text they take four times the memory.
    """

    def __init__(self, floats: Array) -> None:
        self.floats = floats

    @cached_property
    def _spelt(self) -> Cells:
        cells = Cells.from_arrow(to_arrow(self.floats))
        # Frames hold a missing value as NaN, and whole numbers beside one as floats.
        texts = pc.replace_substring_regex(cells.texts, "^-?nan$", "")
        large = pc.match_substring(texts, "e+")
        if numbers(large).any():
            spelt = text_array([as_text(float(text)) for text in texts.filter(large).to_pylist()])
            texts = pc.replace_with_mask(texts, large, spelt)
        return Cells(texts, cells.codes)

    @property
    def texts(self) -> pa.Array:
        return self._spelt.texts

    @property
    def codes(self) -> Array:
        return self._spelt.codes

    @property
    def nbytes(self) -> int:
        return self.floats.nbytes

    def __len__(self) -> int:
        return len(self.floats)

    def __getitem__(self, row: int) -> str:
        return FloatCells(self.floats[[row]])._spelt[0]

    def take(self, rows: Array | slice) -> Cells:
        return FloatCells(self.floats[rows])


def group_rows(keys: Sequence[Array]) -> tuple[Array, int]:
    """Number the distinct combinations of some columns of codes, and say how many there are."""
    groups, size = np.zeros(len(keys[0]), np.int64), 0
    for key in keys:
        combined = groups * (int(key.max(initial=0)) + 1) + key
        encoded = to_arrow(combined).dictionary_encode()
        groups, size = numbers(encoded.indices).astype(np.int64), len(encoded.dictionary)
    return groups, size
