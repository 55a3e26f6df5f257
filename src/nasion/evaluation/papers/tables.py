"""A table of results that keeps a paper's figures in columns of their own, labelled with the data behind them."""

from dataclasses import dataclass

from nasion.datasets import Dataset
from nasion.evaluation.rates import Rate


@dataclass(frozen=True)
class Row:
    """One variant's results, each with a cell for every measure: None where it is unknown.

    Attributes
    ----------
    published : shares between 0 and 1, or nothing if the paper has no figure for this row
    published_interval : the paper's 95% interval for the first measure, if it gives one
    """

    label: str
    measured: tuple[Rate | None, ...]
    published: tuple[float | None, ...] = ()
    published_interval: tuple[float, ...] = ()

    def published_text(self, place: int) -> str:
        """The paper's figure for one measure, or a dash."""
        if not self.published or self.published[place] is None:
            return "-"
        interval = " to ".join(f"{bound:.1%}" for bound in self.published_interval if place == 0)
        return f"{self.published[place]:.1%}" + (f" ({interval})" if interval else "")


@dataclass(frozen=True)
class Table:
    """One experiment on one dataset.

    Attributes
    ----------
    title : with the paper's number for the table or figure
    heading : what the rows vary
    measures : what the cells of a row are, such as "Rank-1"
    measured_on, published_on : the data behind our figures and behind the paper's
    notes : how the scans were split, and where that differs from the paper
    """

    title: str
    heading: str
    measures: tuple[str, ...]
    rows: tuple[Row, ...]
    measured_on: str
    published_on: str
    notes: tuple[str, ...] = ()

    @property
    def published_columns(self) -> dict[str, list[str]]:
        """For each measure that the paper gives at all, its figure for every row, as text."""
        columns = {name: [row.published_text(place) for row in self.rows] for place, name in enumerate(self.measures)}
        return {measure: cells for measure, cells in columns.items() if set(cells) != {"-"}}

    def __str__(self) -> str:
        columns = [[self.heading, *(row.label for row in self.rows)]]
        for place, measure in enumerate(self.measures):
            columns.append([measure, *(str(row.measured[place] or "-") for row in self.rows)])
        columns += [[f"Published {measure}", *cells] for measure, cells in self.published_columns.items()]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        lines = ["   ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
        source = f" The published figures are on {self.published_on}." if self.published_columns else ""
        return "\n".join([self.title, f"Measured on {self.measured_on}.{source}", *lines, *self.notes])


def data_title(dataset: Dataset) -> str:
    """What to call a dataset over our figures: its folder's name, and that it is simulated if `simulate` made it."""
    root = dataset.root.resolve()
    folder = root if root.is_dir() else root.parent
    name = folder.name if root.name.lower() == "manifest.csv" else root.name
    return f"{name} (simulated)" if (folder / "SIMULATED.txt").is_file() else name
