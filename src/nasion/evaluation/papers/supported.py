"""The papers' verification rate where there are pairs enough to measure it, and otherwise the rates that there are."""

import math
from collections.abc import Sequence

from nasion.evaluation.metrics import Metrics
from nasion.evaluation.rates import Rate, nominal
from nasion.evaluation.tradeoff import MIN_EXPECTED_ERRORS

PAPERS_FMR = 0.001
PAPERS_VR = f"VR at {nominal(PAPERS_FMR)}"


def supported_rates(results: Sequence[Metrics]) -> list[dict[str, Rate]]:
    """Each result's rates, by name. Unless all support the papers' VR, they add the EER and a VR that all support."""
    verified = [metrics.verification for metrics in results if metrics.verification]
    fmr = max((own.headline_fmr or 1 for own in verified), default=1)
    found = []
    for own in (metrics.verification for metrics in results):
        rates = {f"VR at {nominal(rate)}": own.vr[rate] for rate in (fmr, PAPERS_FMR) if own and rate in own.vr}
        found.append({"EER": own.eer, **rates} if own and fmr > PAPERS_FMR else rates)
    return found


def explain_rates(results: Sequence[Metrics], n_people: int) -> str:
    """What the rates mean and, if the papers' is missing, how many people it would take in place of `n_people`."""
    terms = "VR is the verification rate: the share of genuine pairs accepted, at the false match rate given."
    n_needed = round(MIN_EXPECTED_ERRORS / PAPERS_FMR)
    n_pairs = min(round(own.verification.tradeoff.n_impostors) if own.verification else 0 for own in results)
    if n_pairs >= n_needed:
        return terms
    shortfall = f"The paper's {PAPERS_VR} needs {n_needed:,} impostor pairs, and there are {n_pairs:,}."
    if not n_pairs:
        return shortfall
    # Impostor pairs grow as the square of the people.
    n_enough = math.ceil(n_people * math.sqrt(n_needed / n_pairs))
    return (
        f"{terms} EER is the equal error rate. {shortfall} "
        f"That takes about {n_enough:,} people in place of these {n_people:,}, with as many scans each."
    )
