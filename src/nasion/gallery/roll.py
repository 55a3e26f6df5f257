"""A gallery as it was at one moment: all that it takes to identify someone, with no lock held."""

from dataclasses import dataclass

from nasion.gallery.decisions import Identification, Probe, identification
from nasion.gallery.search import Search
from nasion.model import Model
from nasion.model.calibration import Calibration


@dataclass(frozen=True)
class Roll:
    """The `model`, everyone enrolled, the thresholds and the error rates. Two are equal if nothing has changed."""

    model: Model
    search: Search
    calibration: Calibration
    fpir: float
    fmr: float

    def threshold(self, share: float = 1.0) -> float:
        """The lowest score that gets a name, in a decision that may spend this `share` of the `fpir`."""
        return self.calibration.search_threshold(self.search.n_subjects, share * self.fpir, self.fmr)

    def identify(self, probe: Probe, *, top: int = 1, share: float = 1.0) -> Identification:
        """Decide whom a probe shows."""
        return identification(probe, self.search.best(probe.template[None], top)[0], self.threshold(share))
