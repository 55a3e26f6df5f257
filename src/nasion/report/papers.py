"""What `reproduce` writes for either paper."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure

import nasion
from nasion import archive
from nasion.evaluation.papers.tables import Table
from nasion.report.page import figure_bytes


def write_results(
    out: Path, tables: Sequence[Table], figures: Mapping[str, Figure], settings: Mapping[str, object]
) -> None:
    """Write the tables and the run's settings to `results.json`, and each figure to `figures/NAME.pdf`."""
    (out / "figures").mkdir(parents=True, exist_ok=True)
    record = {"version": nasion.__version__, "settings": settings, "tables": [asdict(table) for table in tables]}
    archive.write_privately(out / "results.json", json.dumps(record, indent=1).encode())
    for name, figure in figures.items():
        archive.write_privately(out / "figures" / f"{name}.pdf", figure_bytes(figure, "pdf"))
