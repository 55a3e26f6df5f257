"""Tables as spreadsheets save them: in several encodings, with any separator, titles above and empty rows."""

import csv
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path

from nasion.errors import DatasetError
from nasion.readers.numbers import NumberStyle
from nasion.readers.source import encoding_of

MAX_LINE = 100_000
MAX_TITLE_ROWS = 50

# How a column writes its numbers is judged by this many rows.
_SAMPLE_ROWS = 1000
_SAMPLE_BYTES = 32 << 20
_SEPARATORS = ",;\t|"
_SAVE_AS_CSV = "Save it from the spreadsheet as CSV UTF-8."


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. `cells` maps each column's name, in lower case with underscores, to its trimmed text."""

    cells: dict[str, str]
    path: Path
    line: int
    style_of: Callable[[str], NumberStyle]

    def __getitem__(self, column: str) -> str:
        """The text in a column that must be filled in."""
        if not self.cells.get(column):
            raise self.error(f"the {column} is empty", "Fill it in, or remove the row.")
        return self.cells[column]

    def number(self, column: str) -> float:
        """The number in a column, however a spreadsheet writes it."""
        try:
            return float(self.style_of(column).plain(self[column]))
        except ValueError:
            doubt = ", or its comma could be either mark" if "," in self[column] else ""
            cause = f"the {column} {self[column]!r} is not a number{doubt}"
            raise self.error(cause, "Write it as in -1234.5.") from None

    def error(self, cause: str, remedy: str) -> DatasetError:
        """An error that points at this row."""
        return _error_at(self.path, self.line, cause, remedy)


def read_table(
    path: str | os.PathLike[str], required: Sequence[str], *, aliases: Mapping[str, str] | None = None
) -> Iterator[Row]:
    """Yield the rows under the first line that names every `required` column.

    `aliases` maps other names that people give a column to ours. It applies only where ours is absent.

    Raises
    ------
    DatasetError
        If the file is not such a table, or a row has more cells than the header.
    """
    path = Path(path)
    rows = _rows(path, required, aliases or {})
    sample = list(islice(rows, _SAMPLE_ROWS))
    style_of = cache(lambda column: NumberStyle.of_column(cells.get(column, "") for cells, _ in sample))
    for cells, line in chain(sample, rows):
        yield Row(cells, path, line, style_of)


def inert(text: str) -> str:
    """A user's text for a cell that we write: with an apostrophe in front if a spreadsheet would run it."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _rows(path: Path, required: Sequence[str], aliases: Mapping[str, str]) -> Iterator[tuple[dict[str, str], int]]:
    """The cells of each row that is not empty, by column, and the line on which it starts."""
    lines = _lines(path)
    separator, header, n_above = _find_header(lines, required, aliases, path)
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise DatasetError(f"two columns are called {repeated[0]!r}", "Rename or remove one.", path)
    # Strict, because a quotation mark that is never closed would otherwise swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = n_above + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells[len(header) :]):
                remedy = f"Put quotes around any cell that contains {separator!r}."
                raise _error_at(path, line, "the row has more cells than the header", remedy)
            if any(cells):
                yield {name: cell for name, cell in zip(header, cells, strict=False) if name}, line
            line = n_above + reader.line_num + 1
    except csv.Error as error:
        raise _error_at(path, line, f"the row cannot be read ({error})", "Check its quotation marks.") from None


def _error_at(path: Path, line: int, cause: str, remedy: str) -> DatasetError:
    return DatasetError(cause, remedy, f"{path}, line {line}")


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES) + file.readline(MAX_LINE)
        with path.open(encoding=encoding_of(sample), newline="") as text:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise DatasetError(f"a line is {MAX_LINE:,} characters long or more", _SAVE_AS_CSV, path)
                yield unicodedata.normalize("NFC", line.replace("\0", "").removeprefix("\N{BYTE ORDER MARK}"))
    except OSError as error:
        raise DatasetError(f"the table cannot be read ({error.strerror})", "Check the path.", path) from None
    except UnicodeError:
        raise DatasetError("this is not a text table in one encoding", _SAVE_AS_CSV, path) from None


def _find_header(
    lines: Iterator[str], required: Sequence[str], aliases: Mapping[str, str], path: Path
) -> tuple[str, list[str], int]:
    """The separator, the columns' names and the header's line number. Leaves `lines` just after the header."""
    for number, line in enumerate(islice(lines, MAX_TITLE_ROWS + 1), start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            names = ["_".join(re.findall(r"\w+", cell.casefold())) for cell in cells]
            for alias, name in aliases.items():
                if alias in names and name not in names:
                    names[names.index(alias)] = name
            if set(required) <= set(names):
                return separator, names, number
    remedy = f"Start the table with a header such as `{','.join(required)}`, and save it as CSV."
    raise DatasetError(f"no row names the columns {' and '.join(required)}", remedy, path)
