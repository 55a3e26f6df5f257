"""Bursts: a few frames of one person, in any order, fused into one scan."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nasion import parallel
from nasion.errors import ScanError
from nasion.preparation import prepare
from nasion.preparation.fusion import Fusion, Layer
from nasion.readers import ScanLike
from nasion.scan import Scan
from nasion.streams.sameness import Witness, judge, same_score, scores

logger = logging.getLogger(__name__)

# Frames that cannot be shown to match the rest are left out if they are worth less than this share of the rest.
_MINOR_SHARE = 0.25
# Otherwise they are refused, if they score no better than this share of lookalikes do.
_UNLIKE_FMR = 0.3


class _Frame(NamedTuple):
    layer: Layer
    witness: Witness


def fuse(*frames: ScanLike) -> Scan:
    """Fuse frames of one person into one cleaner scan of the face, along the axes of the first frame that is used.

    The pose and the expression may change. A frame with no usable face is skipped, with a warning that names it.

    Raises
    ------
    ScanError
        If no frame shows a usable face, a frame shows several, or the frames do not all show the same person.
    """
    if not frames:
        raise ScanError("the burst has no frames", "Give at least one scan.")
    with parallel.one_blas_thread():
        used = _of_one_person(_usable(frames))
        return _fused(used)


def _usable(frames: Sequence[ScanLike]) -> list[_Frame]:
    results = list(parallel.each(_measure, frames, label="Aligning frames"))
    usable = [result for result in results if isinstance(result, _Frame)]
    errors = [result for result in results if isinstance(result, ScanError)]
    if not usable:
        raise errors[0]
    for face in (frame.layer.face for frame in usable):
        if face.n_faces > 1:
            raise ScanError(f"the frame shows {face.n_faces} faces", "Record one person alone.", face.source)
    for error in errors:
        logger.warning("Skipped %s: %s.", error.source, error.cause)
    return usable


@parallel.one_blas_thread()
def _measure(frame: ScanLike) -> _Frame:
    face = prepare(frame)
    return _Frame(Layer.of(face), Witness.of(face))


def _of_one_person(frames: list[_Frame]) -> list[_Frame]:
    """Split the frames around the two that are least alike, and compare the two sides, each fused."""
    witnesses = [frame.witness for frame in frames]
    pairs = scores(witnesses, witnesses)
    np.fill_diagonal(pairs, np.inf)
    if pairs.min() >= same_score():
        return frames
    first, second = np.unravel_index(pairs.argmin(), pairs.shape)
    is_first = pairs[first] >= pairs[second]
    sides = ([frame for frame, side in zip(frames, is_first, strict=True) if side == one] for one in (True, False))
    major, minor = sorted(sides, key=_worth, reverse=True)
    ours, theirs = (side[0].witness if len(side) == 1 else Witness.of(prepare(_fused(side))) for side in (major, minor))
    sameness = ours.sameness(theirs)
    if sameness == "unsure" and _worth(minor) < _MINOR_SHARE * _worth(major):
        for frame in minor:
            logger.warning("Skipped %s: it is too poor to tell whom it shows.", frame.layer.face.source)
        return _of_one_person(major)
    if sameness == "other" or scores([ours], [theirs]).item() < judge().calibration.threshold(_UNLIKE_FMR):
        cause = "the frame differs from the rest of the burst, and seems to show another person"
        raise ScanError(cause, "Give frames of one person, from the front.", minor[0].layer.face.source)
    return frames


def _worth(frames: list[_Frame]) -> float:
    return sum(frame.layer.worth for frame in frames)


def _fused(frames: list[_Frame]) -> Scan:
    source = f"{frames[0].layer.face.source} (a burst of {len(frames)})"
    return Fusion(*(frame.layer for frame in frames)).scan(source)
