"""An evaluation's summary table for a spreadsheet and for a paper. Names stay text in both."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import astuple

from nasion.datasets.tables import inert
from nasion.evaluation import Evaluation
from nasion.evaluation.rates import Rate, percent
from nasion.report.tables import Cell, Row, cell_text, summary_table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # LaTeX's default font encoding prints other signs for these, and babel makes some of them commands.
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\`{}"}
)


def summary_csv(evaluation: Evaluation) -> bytes:
    """A line for each figure of each method. Rates are shares, with their 95% interval in `low` and `high`."""
    run = inert(evaluation.protocol.dataset.title), evaluation.protocol.name
    lines: list[tuple[object, ...]] = [("dataset", "protocol", "section", "figure", "method", "value", "low", "high")]
    for heading, rows in summary_table(evaluation).items():
        for row in rows:
            for method, cell in zip(evaluation.results, row.cells, strict=True):
                numbers = astuple(cell) if isinstance(cell, Rate) else (cell, None, None)
                lines.append((*run, heading, row.name, inert(method), *numbers))
    return spreadsheet(lines)


def spreadsheet(lines: Iterable[Iterable[object]]) -> bytes:
    """CSV that Excel reads as UTF-8. Text is quoted, so that it stays whole where semicolons separate cells."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def summary_latex(evaluation: Evaluation) -> bytes:
    """A `table` with a column for each method, to `\\input` in a document that loads booktabs."""
    protocol, n_methods = evaluation.protocol, len(evaluation.results)
    caption = (
        f"Results on {protocol.dataset.title}, {protocol.dataset.size}, under the protocol {protocol.name}. "
        "Under each rate is its 95% interval."
    )
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\belowcaptionskip}{4pt}",
        rf"\caption{{{_escaped(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * n_methods}}}",
        r"\toprule",
        _line("", map(_escaped, evaluation.results)),
    ]
    for heading, rows in summary_table(evaluation).items():
        lines += [r"\midrule", rf"\multicolumn{{{n_methods + 1}}}{{l}}{{\emph{{{_escaped(heading)}}}}} \\"]
        lines += [line for row in rows for line in _latex_row(row)]
    lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines).encode(errors="replace")


def _latex_row(row: Row) -> list[str]:
    values = _line(_escaped(row.name), map(_value, row.cells))
    has_rates = any(isinstance(cell, Rate) for cell in row.cells)
    return [f"{values}[-2pt]", _line("", map(_interval, row.cells))] if has_rates else [values]


def _value(cell: Cell) -> str:
    if cell is None:
        return "--"
    return _escaped(percent(cell.value)) if isinstance(cell, Rate) else cell_text(cell).replace("-", "$-$")


def _interval(cell: Cell) -> str:
    if not isinstance(cell, Rate):
        return ""
    return rf"{{\scriptsize {percent(cell.low).removesuffix('%')}--{percent(cell.high).removesuffix('%')}}}"


def _line(first: str, cells: Iterable[str]) -> str:
    return " & ".join([first, *cells]) + r" \\"


def _escaped(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    # Two hyphens or apostrophes in a row would be joined into one sign.
    return re.sub(r"([-',])(?=\1)", r"\1\\/", printable.translate(_LATEX))
