"""The figures of a benchmark. Each has a line for every entry of a mapping from a label to its metrics."""

from collections.abc import Mapping
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from nasion.datasets.dataset import counted
from nasion.evaluation import Metrics
from nasion.evaluation.metrics import Verification
from nasion.evaluation.rates import nominal, percent
from nasion.evaluation.tradeoff import Tradeoff
from nasion.report.page import COLOURS, new_axes, plain

MAX_RANK = 20
_N_POINTS, _BAND_STEP = 301, 10
_MAX_INNER_LABEL = 20
_STYLES = ("-", "--", "-.", ":")


def roc(results: Mapping[str, Metrics]) -> Figure:
    """The verification rate against the false match rate, with its 95% band."""
    axes = new_axes("False match rate", "Verification rate")
    for label, tradeoff in _verifications(results).items():
        accepts, rejects, band = _points(tradeoff)
        _draw(axes, label, accepts, 1 - rejects, 1 - band)
    axes.set_xscale("log")
    _fit_shares(axes)
    return _finished(axes)


def det(results: Mapping[str, Metrics]) -> Figure:
    """The false reject rate, which counts failed scans, against the false match rate, on logarithmic axes."""
    return _errors(_verifications(results), "False match rate", "False reject rate", "genuine pair")


def open_set(results: Mapping[str, Metrics]) -> Figure:
    """The false negative against the false positive identification rate."""
    searches = {label: metrics.identification for label, metrics in results.items()}
    tradeoffs = {label: search.tradeoff for label, search in searches.items() if search and search.tradeoff}
    return _errors(tradeoffs, "False positive identification rate", "False negative identification rate", "probe")


def cmc(results: Mapping[str, Metrics]) -> Figure:
    """The share of searches whose mate is found by each rank."""
    axes = new_axes("Rank", "Identification rate")
    for label, metrics in results.items():
        if metrics.identification:
            shares = metrics.identification.cmc[:MAX_RANK]
            _draw(axes, label, np.arange(len(shares)) + 1, shares)
            axes.lines[-1].set(marker="o", markersize=3, drawstyle="default")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5], min_n_ticks=1))
    _fit_shares(axes)
    return _finished(axes)


def histogram(verification: Verification) -> Figure:
    """Where the genuine and the impostor scores lie, and the model's own threshold."""
    axes = new_axes("Score", "Share of pairs")
    edges = verification.bin_edges
    accepts, rejects = verification.tradeoff.curve.at(edges)
    for label, shares, colour in (
        ("Impostor", -np.diff(accepts), COLOURS[1]),
        ("Genuine", np.diff(rejects), COLOURS[0]),
    ):
        axes.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=label)
    if verification.at_threshold:
        axes.axvline(verification.at_threshold.threshold, color="0.2", linestyle=":", label="Threshold")
    return _finished(axes)


def _verifications(results: Mapping[str, Metrics]) -> dict[str, Tradeoff]:
    return {label: metrics.verification.tradeoff for label, metrics in results.items() if metrics.verification}


def _errors(tradeoffs: Mapping[str, Tradeoff], xlabel: str, ylabel: str, trial: str) -> Figure:
    """A logarithmic axis has no place for no errors, so that is said in words."""
    axes, has_errors = new_axes(xlabel, ylabel), False
    for label, tradeoff in tradeoffs.items():
        accepts, rejects, band = _points(tradeoff)
        has_errors |= bool(rejects.any())
        # A band without its curve would read as errors.
        band[:, rejects == 0] = np.nan
        _draw(axes, label if rejects.any() else f"{label}: no errors", accepts, rejects, band)
    lowest_rate = min(_lowest_rate(tradeoff) for tradeoff in tradeoffs.values())
    one_error = min(1 / tradeoff.n_genuine for tradeoff in tradeoffs.values())
    axes.set(xlim=(lowest_rate, 1), ylim=(min(one_error / 2, 0.05), 1))
    axes.set(xscale="log", yscale="log")
    if not has_errors:
        tradeoff = next(iter(tradeoffs.values()))
        n_trials, highest = counted(round(tradeoff.n_genuine), trial), percent(tradeoff.rejects_at(1).high)
        words = f"No errors to plot: none of {n_trials}\nis missed at any rate shown.\n"
        words += f"The true rate may be up to {highest}."
        axes.text(0.5, 0.35, words, transform=axes.transAxes, ha="center", va="center", fontsize=9, backgroundcolor="w")
    return _finished(axes)


def _lowest_rate(tradeoff: Tradeoff) -> float:
    return min(tradeoff.lowest_rate, 0.5)


def _points(tradeoff: Tradeoff) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """False accept rates from the lowest that the pairs support, with the false reject rate and its band at each."""
    curve = tradeoff.curve
    accepts = np.geomspace(_lowest_rate(tradeoff), 1, _N_POINTS)
    rejects = curve.rejects[np.searchsorted(-curve.accepts, -accepts)]
    some = accepts[::_BAND_STEP]
    rates = [tradeoff.rejects_at(rate) for rate in some]
    band = [np.interp(np.log(accepts), np.log(some), bound) for bound in np.array([(r.low, r.high) for r in rates]).T]
    return accepts, rejects, np.array(band)


def _draw(axes: Axes, label: str, x: np.ndarray, y: np.ndarray, band: np.ndarray | None = None) -> None:
    style = _STYLES[len(axes.lines) % len(_STYLES)]
    (line,) = axes.plot(x, y, style, drawstyle="steps-post", linewidth=1.6, label=plain(label))
    if band is not None:
        axes.fill_between(x, *band, color=line.get_color(), alpha=0.13, linewidth=0)
        axes.margins(x=0)


def _fit_shares(axes: Axes) -> None:
    span = max(1 - axes.dataLim.ymin, 0.01)
    axes.set_ylim(max(-0.01, 1 - 1.05 * span), 1 + 0.02 * span)


def _finished(axes: Axes) -> Figure:
    for axis in (axes.xaxis, axes.yaxis):
        if axis is axes.yaxis or axis.get_scale() == "log":
            axis.set(major_formatter=lambda share, _: nominal(share), minor_locator=NullLocator())
    # Less than a decade would have one tick, and so no scale.
    if axes.get_xscale() == "log" and (lowest := axes.get_xlim()[0]) > 0.1:
        axes.set_xticks([share for share in (0.2, 0.5, 0.75, 1) if share >= lowest])
    legend = axes.legend(frameon=False, fontsize=9)
    # Long labels would cover the curves.
    if any(len(label.get_text()) > _MAX_INNER_LABEL for label in legend.get_texts()):
        axes.legend(frameon=False, fontsize=8, loc="lower left", bbox_to_anchor=(0, 1))
    return cast(Figure, axes.figure)
