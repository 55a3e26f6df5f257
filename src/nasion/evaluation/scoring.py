"""From templates to a protocol's scores, through the calls that a gallery makes, tile by tile on all cores."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from nasion.datasets import Entry
from nasion.errors import ModelError, ScanError
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.table import ScoreTable
from nasion.methods.base import Method
from nasion.runtime import parallel
from nasion.runtime.archive import Arrays

# A larger table is never held whole: its rows are scored again whenever they are needed.
MAX_HELD_CELLS = 1 << 26
# A tile's pairs times a template's size. It bounds even a method that takes each pair's difference all at once.
_TILE_BYTES = 1 << 28
_MIN_TILES = 16


@dataclass(frozen=True, eq=False)
class _Tile:
    """Some rows and columns of the table, and the call that scores them."""

    rows: np.ndarray
    columns: np.ndarray
    score: Callable[[], np.ndarray]


@dataclass(frozen=True, eq=False)
class _Stack:
    """Every template in one array, with the place in it of each scan's id."""

    templates: np.ndarray
    places: dict[str, int]

    def locate(self, scans: Sequence[Entry]) -> np.ndarray:
        """The place of each scan's template, or -1 where it failed."""
        return np.array([self.places.get(scan.id, -1) for scan in scans])

    @property
    def pairs_per_tile(self) -> int:
        return max(1, _TILE_BYTES // max(1, self.templates[0].nbytes))


def score_protocol(method: Method, protocol: Protocol, templates: Mapping[str, np.ndarray]) -> ScoreTable:
    """Score a protocol's pairs. `templates` is by scan id, and a scan that it lacks has failed.

    Raises
    ------
    ModelError
        If the method's templates differ in shape, or its scores have the wrong one.
    """
    if len({np.shape(template) for template in templates.values()}) > 1:
        raise ModelError(f"the templates of {method.name} differ in shape", "Make `encode` return one length.")
    stack = _Stack(np.stack(list(templates.values())), {name: place for place, name in enumerate(templates)})
    tiles = (_search_tiles if protocol.mask is None else _pair_tiles)(method, protocol, stack)
    n_rows, n_columns = protocol.shape

    def score_rows(rows: slice, label: str = "") -> np.ndarray:
        scores = np.full((rows.stop - rows.start, n_columns), np.nan, dtype=np.float32)
        # Tiles stay on this machine even where scans go to a cluster: sending them costs more than scoring them.
        with parallel.cluster(None):
            for batch in tiles(rows):
                for tile, found in zip(batch, parallel.each(_scored, batch, label=label), strict=True):
                    if isinstance(found, ScanError):
                        raise found
                    scores[np.ix_(tile.rows - rows.start, tile.columns)] = found
        return scores

    held = n_rows * n_columns <= MAX_HELD_CELLS
    failed = {scan.id for scan in protocol.scans} - set(templates)
    return protocol.table(score_rows(slice(0, n_rows), "Scoring") if held else score_rows, failed)


def check_size(method: Method, protocol: Protocol) -> None:
    """Raise ModelError if the protocol enrols more scans than the method can hold."""
    n_scans = sum(map(len, protocol.splits[0].references))
    if protocol.mask is None and n_scans > (method.max_scans or math.inf):
        cause = f"{protocol.name} enrols {n_scans:,} scans, and {method.name} holds at most {method.max_scans:,}"
        raise ModelError(cause, "Choose another method or protocol, or fewer scans.")


def _pair_tiles(method: Method, protocol: Protocol, stack: _Stack) -> Callable[[slice], Iterator[list[_Tile]]]:
    """Scan against scan, passing over the tiles that the mask leaves out."""
    probes = stack.locate(protocol.probes)
    references = stack.locate([scans[0] for scans in protocol.splits[0].references])
    width = min(math.isqrt(stack.pairs_per_tile), math.ceil(len(references) / _MIN_TILES))

    def compare(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return method.compare(stack.templates[references[columns]], stack.templates[probes[rows]])

    def tiles(rows: slice) -> Iterator[list[_Tile]]:
        wanted = protocol.counted_pairs(rows) & (probes[rows, None] >= 0)
        yield [
            _Tile(some, columns, partial(compare, some, columns))
            for columns in _pieces(np.flatnonzero(wanted.any(axis=0) & (references >= 0)), width)
            for some in _pieces(
                rows.start + np.flatnonzero(wanted[:, columns].any(axis=1)), stack.pairs_per_tile // width
            )
        ]

    return tiles


def _search_tiles(method: Method, protocol: Protocol, stack: _Stack) -> Callable[[slice], Iterator[list[_Tile]]]:
    """Probes against enrolled subjects, with one split's indexes in memory at a time."""
    probes = stack.locate(protocol.probes)
    splits = np.array([protocol.split_of(row) for row in range(len(probes))])

    @lru_cache(maxsize=1)
    def indexes(split: int) -> list[tuple[np.ndarray, Arrays, int]]:
        usable = [places[places >= 0] for places in map(stack.locate, protocol.splits[split].references)]
        counts = np.array([len(places) for places in usable])
        blocks = []
        for columns in _pieces(np.flatnonzero(counts), method.block_size or len(counts)):
            enrolled = stack.templates[np.concatenate([usable[column] for column in columns])]
            index = method.index(enrolled, np.repeat(np.arange(len(columns)), counts[columns]))
            blocks.append((columns, index, len(enrolled)))
        return blocks

    def search(index: Arrays, rows: np.ndarray) -> np.ndarray:
        return method.score(index, stack.templates[probes[rows]])

    def tiles(rows: slice) -> Iterator[list[_Tile]]:
        for split in np.unique(splits[rows]).tolist():
            wanted = rows.start + np.flatnonzero((splits[rows] == split) & (probes[rows] >= 0))
            yield [
                _Tile(some, columns, partial(search, index, some))
                for columns, index, n_scans in indexes(split)
                for some in _pieces(wanted, min(stack.pairs_per_tile // n_scans, math.ceil(len(wanted) / _MIN_TILES)))
            ]

    return tiles


def _scored(tile: _Tile) -> np.ndarray:
    scores, shape = np.asarray(tile.score(), dtype=np.float32), (len(tile.rows), len(tile.columns))
    if scores.shape != shape:
        cause = f"the method gave scores of shape {scores.shape} for {shape[0]} probes and {shape[1]} references"
        raise ModelError(cause, "Return a row for each probe and a column for each reference.")
    return np.nan_to_num(scores, nan=np.nan)


def _pieces(numbers: np.ndarray, size: int) -> list[np.ndarray]:
    step = max(1, size)
    return [numbers[start : start + step] for start in range(0, len(numbers), step)]
