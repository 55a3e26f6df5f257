"""What `reproduce` writes for either paper."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure

import nasion
from nasion.evaluation.papers.editions import Edition
from nasion.evaluation.papers.tables import Table
from nasion.report.folder import new_run
from nasion.report.page import figure_bytes
from nasion.runtime import archive


@contextmanager
def results_and_page(
    out: Path,
    tables: Sequence[Table],
    figures: Mapping[str, Figure],
    settings: Mapping[str, object],
    editions: Sequence[Edition],
) -> Iterator[Path]:
    """Write `results.json` and `figures/NAME.pdf`, and give the place for the page. They replace an earlier run's."""
    record = {
        "version": nasion.__version__,
        "settings": settings,
        "editions": [asdict(edition) for edition in editions],
        "tables": [asdict(table) for table in tables],
    }
    with new_run(out, "reproduction") as folder:
        archive.write_privately(folder / "results.json", json.dumps(record, indent=1).encode())
        (folder / "figures").mkdir()
        for name, figure in figures.items():
            archive.write_privately(folder / "figures" / f"{name}.pdf", figure_bytes(figure, "pdf"))
        yield folder / "report.html"
