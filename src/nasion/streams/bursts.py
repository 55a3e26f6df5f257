"""Bursts: a few frames of one person, in any order, fused into one scan."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

import numpy as np

from nasion.errors import ScanError
from nasion.preparation import prepare
from nasion.preparation.fusion import Fusion, Layer
from nasion.readers import ScanLike
from nasion.runtime import parallel
from nasion.scan import Scan
from nasion.streams.sameness import POOR_SHARE, Witness, judge, scores

logger = logging.getLogger(__name__)

# Two parts of a burst are fused if they score better than all but this share of lookalikes do,
_ALIKE_FMR = 0.01
# and refused if they score worse than this share do, or than one person's would. Otherwise the lesser is left out.
_UNLIKE_FMR = 0.1


class _Frame(NamedTuple):
    layer: Layer
    witness: Witness

    @property
    def source(self) -> str:
        return self.layer.face.source


def fuse(*frames: ScanLike) -> Scan:
    """Fuse frames of one person into one cleaner scan of the face, along the axes of the first frame that is used.

    The pose and the expression may change. A frame with no usable face, or one that cannot be shown to be the same
    person's, is skipped with a warning that names it.

    Raises
    ------
    ScanError
        If no frame shows a usable face, a frame shows several, or some clearly show another person.
    """
    if not frames:
        raise ScanError("the burst has no frames", "Give at least one scan.")
    with parallel.one_blas_thread():
        return _fused(_of_one_person(_usable(frames)))


def _usable(frames: Sequence[ScanLike]) -> list[_Frame]:
    results = list(parallel.each(_measure, frames, label="Aligning frames"))
    usable = [result for result in results if isinstance(result, _Frame)]
    errors = [result for result in results if isinstance(result, ScanError)]
    if not usable:
        raise errors[0]
    for face in (frame.layer.face for frame in usable):
        if face.n_faces > 1:
            raise ScanError(
                f"the frame shows {face.n_faces} faces", "Record one person alone.", face.source, "several-faces"
            )
    for error in errors:
        logger.warning("Skipped %s: %s.", error.source, error.cause)
    return usable


@parallel.one_blas_thread()
def _measure(frame: ScanLike) -> _Frame:
    face = prepare(frame)
    return _Frame(Layer.of(face), Witness.of(face))


def _of_one_person(frames: list[_Frame]) -> list[_Frame]:
    """Split the frames around the two that are least alike, and compare the two parts, each fused."""
    witnesses, threshold = [frame.witness for frame in frames], judge().calibration.threshold
    pairs = scores(witnesses, witnesses)
    np.fill_diagonal(pairs, np.inf)
    if pairs.min() >= threshold(_ALIKE_FMR):
        return frames
    first, second = np.unravel_index(pairs.argmin(), pairs.shape)
    is_first = pairs[first] >= pairs[second]
    parts = (list(compress(frames, chosen)) for chosen in (is_first, ~is_first))
    major, minor = sorted(parts, key=_worth, reverse=True)
    ours, theirs = _witness(major), _witness(minor)
    score = scores([ours], [theirs]).item()
    if score >= threshold(_ALIKE_FMR):
        return frames
    is_poor = _worth(minor) / len(minor) < POOR_SHARE * _worth(major) / len(major)
    is_unlike = score < max(threshold(_UNLIKE_FMR), min(ours.owner_score, theirs.owner_score))
    if is_unlike and (not is_poor or ours.sameness(theirs) == "other"):
        cause = "the frame differs from the rest of the burst, and seems to show another person"
        raise ScanError(cause, "Give frames of one person, from the front.", minor[0].source, "two-people")
    for frame in minor:
        logger.warning("Skipped %s: it is too poor, or too unlike the rest, to tell whom it shows.", frame.source)
    return _of_one_person(major)


def _witness(frames: list[_Frame]) -> Witness:
    """Of the frames fused, or of the best if there is only one or they make no face together."""
    if len(frames) > 1:
        with suppress(ScanError):
            return Witness.of(prepare(_fused(frames)))
    return max(frames, key=lambda frame: frame.layer.worth).witness


def _worth(frames: list[_Frame]) -> float:
    return sum(frame.layer.worth for frame in frames)


def _fused(frames: list[_Frame]) -> Scan:
    source = f"{frames[0].source} (a burst of {len(frames)})"
    return Fusion(*(frame.layer for frame in frames)).scan(source)
