"""The choices that the paper's experiments vary."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from nasion.learning.svm import KERNELS
from nasion.methods.lei.features import COUNTS, FEATURES, RANGES
from nasion.methods.lei.regions import REGIONS

AS_PUBLISHED = {"ranges": "per-scan", "counts": "plain"}
CLASSIFIERS = (*KERNELS, "lda")
FUSIONS = ("feature", "score")
MAX_BINS = 500


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the paper's best, but for those in `AS_PUBLISHED`. Raises ValueError for a value not offered.

    Attributes
    ----------
    regions : any of N (mouth), S (eyes and forehead) and R (nose), joined by +
    features : any of A, C, D and N, joined by +
    n_bins : the size of each histogram
    ranges : whether the bins span "fixed" ranges, or each scan's own ("per-scan")
    counts : whether the classifiers get the "root" of each count, or the "plain" count
    classifier : an "rbf", "linear" or "polynomial" SVM, or "lda"
    fusion : whether the regions are joined by "feature" (section 3.5) or by "score" (section 3.6)
    """

    regions: str = "S+R"
    features: str = "A+C+D+N"
    n_bins: int = 180
    ranges: str = "fixed"
    counts: str = "root"
    classifier: str = "rbf"
    fusion: str = "feature"

    def __post_init__(self) -> None:
        for name, letters in (("regions", REGIONS), ("features", FEATURES)):
            object.__setattr__(self, name, _joined(name, getattr(self, name), letters))
        for name, offered in {"ranges": RANGES, "counts": COUNTS, "classifier": CLASSIFIERS, "fusion": FUSIONS}.items():
            if (value := str(getattr(self, name)).lower()) not in offered:
                raise ValueError(f"{name} is {value!r}, and must be one of {', '.join(offered)}")
            object.__setattr__(self, name, value)
        if not isinstance(self.n_bins, int | np.integer) or not 2 <= self.n_bins <= MAX_BINS:
            raise ValueError(f"n_bins is {self.n_bins!r}, and must be a whole number from 2 to {MAX_BINS}")
        object.__setattr__(self, "n_bins", int(self.n_bins))

    @property
    def n_parts(self) -> int:
        """How many sets of classifiers there are: one in all, or one for each region."""
        return len(self.regions.split("+")) if self.fusion == "score" else 1

    def concatenate(self, descriptors: Sequence[np.ndarray]) -> np.ndarray:
        """The chosen features of each region's (4, n_bins) descriptor, as one vector (sections 3.3.2 and 3.5.1)."""
        return np.array(descriptors)[:, [feature in self.features for feature in FEATURES]].ravel()


def _joined(name: str, value: object, letters: Collection[str]) -> str:
    """The letters in `value`, however they are parted, in the paper's order and spelling."""
    given = set(filter(str.isalnum, str(value).upper()))
    if not given or not given.issubset(letters):
        raise ValueError(f"{name} is {value!r}, and must be some of {'+'.join(letters)}")
    return "+".join(letter for letter in letters if letter in given)
