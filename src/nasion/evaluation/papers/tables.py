"""A table of results that keeps a paper's figures in columns of their own, labelled with the data behind them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nasion.evaluation.rates import Rate


@dataclass(frozen=True)
class Row:
    """One variant's results, by the name of the measure, such as "Rank-1".

    Attributes
    ----------
    published : the paper's figures for this row, if any, as shares between 0 and 1
    published_interval : the paper's 95% interval, if it gives one figure and an interval for it
    """

    label: str
    measured: Mapping[str, Rate]
    published: Mapping[str, float] = field(default_factory=dict)
    published_interval: tuple[float, ...] = ()

    def published_text(self, measure: str) -> str:
        """The paper's figure for one measure, or a dash."""
        if measure not in self.published:
            return "-"
        interval = " to ".join(f"{bound:.1%}" for bound in self.published_interval)
        return f"{self.published[measure]:.1%}" + (f" ({interval})" if interval else "")


@dataclass(frozen=True)
class Table:
    """One experiment on one dataset. It has a column for each measure that some row has.

    Attributes
    ----------
    title : with the paper's number for the table or figure
    heading : what the rows vary
    measured_on, published_on : the data behind our figures and behind the paper's
    notes : how the scans were split, and where that differs from the paper
    """

    title: str
    heading: str
    rows: tuple[Row, ...]
    measured_on: str
    published_on: str
    notes: tuple[str, ...] = ()

    @property
    def measures(self) -> list[str]:
        """The headings of our columns."""
        return list(dict.fromkeys(measure for row in self.rows for measure in row.measured))

    @property
    def published_columns(self) -> dict[str, list[str]]:
        """For each measure that the paper gives at all, its figure for every row, as text."""
        measures = dict.fromkeys(measure for row in self.rows for measure in row.published)
        return {measure: [row.published_text(measure) for row in self.rows] for measure in measures}

    def __str__(self) -> str:
        columns = [[self.heading, *(row.label for row in self.rows)]]
        columns += [[name, *(str(row.measured.get(name, "-")) for row in self.rows)] for name in self.measures]
        columns += [[f"Authors' {measure}", *cells] for measure, cells in self.published_columns.items()]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        lines = ["   ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
        source = f" The authors' figures are on {self.published_on}." if self.published_columns else ""
        return "\n".join([self.title, f"Measured on {self.measured_on}.{source}", *lines, *self.notes])
