"""Numbers from text: the one tokenizer behind every text format.

Text is taken a block at a time, so that memory follows the size of the scan and not that of its file.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, TextIO

import numpy as np

from nasion.readers.numbers import MINUS
from nasion.readers.source import MAX_TRIANGLES, check_limit, cut_short, damaged
from nasion.runtime.jit import kernel

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 32 << 20
# The value of a token that is not a number. A number that is missing or infinite is NaN.
WORD = np.inf

_OTHER, _TAIL, _SPACE, _COMMENT, _DELIMITER, _NEWLINE = range(6)
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"+-.09e"
_LOWER_CASE = 0x20
_NAN, _INF = (int.from_bytes(word, "little") for word in (b"nan", b"inf"))
_POWERS_OF_TEN = 10.0 ** np.arange(309)


@dataclass(frozen=True)
class Syntax:
    """How a format departs from numbers between white space, with comments after `#`.

    Attributes
    ----------
    spaces : further characters that only part tokens
    delimiter : a character that parts fields. An empty field is a missing number, and one of two tokens is a word.
    tails : characters from which the rest of a token is ignored
    rewrite : applied to each block of text first
    """

    spaces: str = ""
    delimiter: str = ""
    tails: str = ""
    encoding: str = "utf-8-sig"
    rewrite: Callable[[str], str] = str

    @cached_property
    def kinds(self) -> np.ndarray:
        """What each byte is to the tokenizer."""
        kinds = np.full(256, _OTHER, np.uint8)
        for kind, characters in [
            (_SPACE, " \t\v\f\x1a" + self.spaces),
            (_NEWLINE, "\n\r"),
            (_COMMENT, "#"),
            (_DELIMITER, self.delimiter),
            (_TAIL, self.tails),
        ]:
            kinds[list(characters.encode())] = kind
        return kinds

    def encoded(self, text: str) -> bytes:
        """`text` as the tokenizer takes it."""
        return self.rewrite(text).replace(MINUS, "-").encode()


PLAIN = Syntax()
# For formats without delimiters, some of whose exporters follow the locale.
DECIMAL_COMMAS = Syntax(rewrite=lambda text: text.replace(",", "."))


@dataclass(frozen=True)
class Lines:
    """The lines of a block of text that hold a token. Indexing selects some of them.

    Attributes
    ----------
    values : float64, every token of the block
    starts, counts : where each line's tokens are in `values`
    keywords : each line's first eight characters, packed, if it begins with a word
    line_numbers : each line's place in the file, for messages
    """

    values: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    keywords: np.ndarray
    line_numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: slice | np.ndarray) -> "Lines":
        return Lines(
            self.values, self.starts[which], self.counts[which], self.keywords[which], self.line_numbers[which]
        )

    def begin_with(self, keyword: str) -> np.ndarray:
        return self.keywords == int.from_bytes(keyword.encode(), "little")

    def require(self, passed: np.ndarray, fault: str) -> None:
        """Raise a ScanError that names the first line which has not `passed`."""
        if not passed.all():
            raise damaged(f"line {self.line_numbers[passed.argmin()]:,} {fault}")

    def column(self, place: int | np.ndarray) -> np.ndarray:
        """The number at `place` in each line, counted from 0."""
        self.require(place < self.counts, "has too few numbers")
        values = self.values[self.starts + place]
        self.require(values != WORD, "has something else where a number should be")
        return values

    def points(self, places: Sequence[int | np.ndarray]) -> np.ndarray:
        """The (n, 3) float32 points whose x, y and z are at these places in each line."""
        return np.stack([self.column(place) for place in places], axis=1, dtype=np.float32)


class Records:
    """Hands out the lines of a text by the number, for formats whose header says how many there are of each kind."""

    def __init__(self, blocks: Iterator[Lines]) -> None:
        self._blocks = blocks
        self._lines: Lines | None = None

    def take(self, count: int) -> Iterator[Lines]:
        """The next `count` lines, in blocks."""
        while count:
            lines = self._lines or next(self._blocks, None)
            if lines is None:
                raise cut_short()
            taken, self._lines = lines[:count], lines[count:]
            count -= len(taken)
            yield taken


def read_lines(file: BinaryIO, syntax: Syntax = PLAIN) -> Iterator[Lines]:
    """Tokenize the rest of `file`, block by block."""
    header_size = file.tell()
    file.seek(0)
    line_number = 1 + file.read(header_size).count(b"\n")
    with _text_of(file, syntax.encoding) as stream:
        while text := stream.read(BLOCK_BYTES):
            text += stream.readline(MAX_LINE_BYTES)
            # OBJ continues a line after a backslash.
            while text.endswith("\\\n") and len(text) < MAX_LINE_BYTES and (more := stream.readline(MAX_LINE_BYTES)):
                text += more
            lines, line_number = tokenize(syntax.encoded(text), syntax, line_number)
            yield lines


def numbers_in(text: bytes, place: slice, dtype: type, syntax: Syntax = PLAIN) -> np.ndarray:
    """The numbers in a stretch of `text` that holds nothing else, whatever its lines."""
    numbers: np.ndarray = np.empty(min(max(place.stop - place.start + 1, 0) // 2, 4 * MAX_TRIANGLES), dtype)
    start, n_numbers = place.start, 0
    while start < place.stop:
        end = text.find(b"\n", start + BLOCK_BYTES, place.stop) + 1 or place.stop
        values = tokenize(syntax.encoded(text[start:end].decode(errors="replace")), syntax)[0].values
        if (values == WORD).any():
            raise damaged("a list of numbers holds something else")
        check_limit(n_numbers + len(values), len(numbers), "numbers in a list")
        numbers[n_numbers : n_numbers + len(values)] = values
        start, n_numbers = end, n_numbers + len(values)
    return numbers[:n_numbers]


@contextmanager
def _text_of(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    """The file as text. It stays open, so that it can be read again."""
    stream = io.TextIOWrapper(file, encoding, errors="replace")
    try:
        yield stream
    finally:
        if not file.closed:
            stream.detach()


def tokenize(text: bytes, syntax: Syntax, line_number: int = 1) -> tuple[Lines, int]:
    """The lines of `text`, which starts at `line_number`, and the number of the line after them."""
    check_limit(len(text), MAX_LINE_BYTES, "characters in a line")
    # The kernel's inner loops rely on a last newline to stop them.
    characters = np.frombuffer(text if text.endswith(b"\n") else text + b"\n", np.uint8)
    has_fields = bool(syntax.delimiter)
    # A token takes two characters with what ends it, and an empty field one.
    values = np.empty(len(characters) // (1 if has_fields else 2) + 1)
    table = np.empty((4, np.count_nonzero(characters <= ord("\r"))), np.int64)
    n_values, n_lines, line_number = _tokenize(characters, syntax.kinds, has_fields, line_number, values, table)
    return Lines(values[:n_values], *table[:, :n_lines]), line_number


@kernel
def _tokenize(
    text: np.ndarray, kinds: np.ndarray, has_fields: bool, line_number: int, values: np.ndarray, table: np.ndarray
) -> tuple[int, int, int]:
    """Fill `values`, and a column of `table` for each line in the order of the fields of `Lines`."""
    at = n_values = n_lines = first = keyword = 0
    field_is_empty = True
    while at < len(text):
        kind = kinds[text[np.uint64(at)]]  # Numba checks a signed index for wrapping at every use.
        if kind <= _TAIL:
            value, end = _number(text, at)
            if end == at or kinds[text[np.uint64(end)]] == _OTHER:
                word = 0
                end = at = at + (text[at] == _MINUS)
                while kinds[text[np.uint64(end)]] <= _TAIL and end < at + 8:
                    word |= (text[np.uint64(end)] | _LOWER_CASE) << 8 * (end - at)
                    end += 1
                value = np.nan if word & 0xFFFFFF == _NAN or word & 0xFFFFFF == _INF else WORD
                keyword = word if n_values == first else keyword
            at = end
            while kinds[text[np.uint64(at)]] <= _TAIL:
                at += 1
            if has_fields and not field_is_empty:
                n_values, value = n_values - 1, WORD
            values[np.uint64(n_values)] = value
            n_values += 1
            field_is_empty = False
        elif kind == _SPACE:
            at += 1
        elif kind == _COMMENT:
            while kinds[text[np.uint64(at)]] != _NEWLINE:
                at += 1
        else:
            if field_is_empty and (kind == _DELIMITER or n_values > first):
                values[n_values] = np.nan
                n_values += 1
            if kind == _NEWLINE and n_values > first:
                table[0, n_lines], table[1, n_lines] = first, n_values - first
                table[2, n_lines], table[3, n_lines] = keyword, line_number
                n_lines, first, keyword = n_lines + 1, n_values, 0
            line_number += kind == _NEWLINE
            field_is_empty = True
            at += 1
    return n_values, n_lines, line_number


@kernel
def _number(text: np.ndarray, start: int) -> tuple[float, int]:
    """The decimal number at `start` and where it ends, which is `start` if there is none."""
    sign = text[np.uint64(start)]
    at = start + (sign == _MINUS) + (sign == _PLUS)
    digits = n_digits = exponent = past_point = 0
    while True:
        character = text[np.uint64(at)]
        if _ZERO <= character <= _NINE:
            n_digits += 1
            if digits < 10**17:  # Later digits would overflow, and a float cannot hold them.
                digits = 10 * digits + (character - _ZERO)
                exponent -= past_point
            else:
                exponent += 1 - past_point
        elif character == _POINT and not past_point:
            past_point = 1
        else:
            break
        at += 1
    if n_digits == 0:
        return 0.0, start
    if character | _LOWER_CASE == _E:
        end = at + 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
        direction, power = -1 if text[at + 1] == _MINUS else 1, 0
        while _ZERO <= text[end] <= _NINE:
            power = min(10 * power + (text[end] - _ZERO), 9999)
            at = end = end + 1
        exponent += direction * power
    factor = _POWERS_OF_TEN[min(abs(exponent), 308)]
    value = digits / factor if exponent < 0 else digits * factor
    if value == np.inf or exponent > 308:
        return np.nan, at
    return -value if sign == _MINUS else value, at
