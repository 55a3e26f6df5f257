"""Numbers as people and spreadsheets write them: decimal commas, grouped thousands and the Unicode minus sign."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from nasion.errors import ScanError

MINUS = "\N{MINUS SIGN}"
_SPACES_AND_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
# 1,234 and 1.234 alone may be either a fraction or thousands. Any other groups of three can only be thousands.
_EITHER = r"[1-9]\d{0,2}[%s]\d{3}(?![.,]?\d)"
_GROUPED = r"(?<![\d.,])(?!%s)[1-9]\d{0,2}([%s])\d{3}(?:\1\d{3})*(?!\1?\d)"
_BOTH_MARKS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:([.,])\d{3})+(?!\1)([.,])\d")


@dataclass(frozen=True)
class NumberStyle:
    """How the numbers of one file or column are written.

    Attributes
    ----------
    grouped : finds the numbers that have grouped thousands, if any do
    has_decimal_comma : if not, a comma that is not plainly a thousands mark is ambiguous, and its number is refused
    """

    grouped: re.Pattern[str] | None
    has_decimal_comma: bool

    @classmethod
    def of_text(cls, sample: str, *, spaces_part_numbers: bool) -> Self:
        """The style of a text that begins with `sample`. Thousands, slow to find, are sought only if seen there."""
        grouped = _grouped(sample, spaces_part_numbers)
        sample, n_grouped = grouped.subn(_ungrouped, sample)
        return cls(grouped if n_grouped else None, not re.search(r"\d\.\d", sample))

    @classmethod
    def of_column(cls, cells: Iterable[str]) -> Self:
        """The style of a table's column that begins with `cells`."""
        sample = "\n".join(cells)
        fractions = re.search(r"\d,\d", re.sub(r"(?<![\d.,])" + _EITHER % ".,", "", sample))
        # Among whole numbers such as 998, 1,002 is as likely to be a thousand as it is to be one.
        is_doubtful = not fractions and re.search(r"^\W?[1-9]\d\d$", sample, re.MULTILINE)
        has_comma = cls.of_text(sample, spaces_part_numbers=False).has_decimal_comma
        return cls(_grouped(sample, False), has_comma and not is_doubtful)

    def plain(self, text: str) -> str:
        """`text` with its numbers as a program would write them."""
        text = self.grouped.sub(_ungrouped, text) if self.grouped else text
        return text.replace(",", "." if self.has_decimal_comma else "?").replace(MINUS, "-")


def typed_numbers(text: str) -> list[float] | None:
    """The numbers in an option such as 12,-3.5,410, or None if it holds anything else.

    With semicolons between them, they may have decimal commas.
    """
    text = re.sub(r"[][()]", " ", text).strip()
    if ";" in text:
        text = NumberStyle.of_text(text, spaces_part_numbers=True).plain(text)
    try:
        return [float(number) for number in re.split(r"[,;\s]+", text.replace(MINUS, "-"))]
    except ValueError:
        return None


def parse_point(text: str) -> tuple[float, float, float]:
    """A point as people type it: X,Y,Z."""
    match typed_numbers(text):
        case [x, y, z]:
            return x, y, z
    raise ScanError(f"{text!r} is not a point", "Give three numbers, as in 12,-3.5,410.")


def _grouped(sample: str, spaces_part_numbers: bool) -> re.Pattern[str]:
    """Finds what can only be thousands. One number such as 1.234,5 settles which mark is which for all the others."""
    settled = _BOTH_MARKS.search(sample)
    marks = ".," + _SPACES_AND_APOSTROPHES + ("" if spaces_part_numbers else " ")
    return re.compile(_GROUPED % (_EITHER % (settled[2] if settled else ".,"), marks))


def _ungrouped(number: re.Match[str]) -> str:
    return number[0].replace(number[1], "")
