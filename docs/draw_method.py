"""Draw the pictures of docs/how-it-works.md from the bundled samples: `python docs/draw_method.py`."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import nasion
from nasion.demo import SAMPLES
from nasion.methods.regions.observation import observe
from nasion.methods.regions.plda import N_IDENTITY
from nasion.preparation.morphable_model import morphable_model
from nasion.preparation.rest import sites
from nasion.report.faces import portrait

IMAGES = Path(__file__).parent / "images"
MODEL = nasion.Model.shipped()
BLUE, ORANGE = "#0072b2", "#d55e00"


def draw_sites(axes: Axes, values: np.ndarray, colours: str, limits: tuple[float, float]) -> None:
    x, y, _ = morphable_model().mean[sites()].T
    axes.scatter(x, y, c=values, s=9, marker="D", linewidths=0, cmap=colours, vmin=limits[0], vmax=limits[1])
    axes.set(aspect="equal")


def from_face_to_identity(names: list[str]) -> Figure:
    figure, plda = Figure(figsize=(9, 2.5 * len(names)), layout="constrained"), MODEL.method.plda
    panels = figure.subplots(len(names), 4)
    for name, row in zip(names, panels, strict=True):
        face = nasion.prepare(SAMPLES / name)
        seen = observe(face)
        row[0].imshow(portrait(face))
        row[0].set_ylabel(name)
        draw_sites(row[1], np.where(seen.weights > 0, seen.heights, np.nan), "RdBu_r", (-4, 4))
        draw_sites(row[2], np.sqrt(seen.weights / (plda.noise + seen.variances)), "Greens", (0, 7))
        draw_sites(row[3], plda.identity @ plda.infer(seen).identity, "RdBu_r", (-4, 4))
    for axes in panels.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    for axes, title in zip(panels[0], ["Range image", "Heights at rest", "Trust", "Identity"], strict=True):
        axes.set_title(title)
    return figure


def from_identity_to_decision(reference: str, same: str, other: str) -> Figure:
    figure, paths = Figure(figsize=(9, 2.8), layout="constrained"), sorted(SAMPLES.glob("*/*.png"))
    *pairs, scale = figure.subplots(1, 3, width_ratios=[1, 1, 1.8])
    templates = np.stack([MODEL.encode(path) for path in paths])
    vectors = dict(zip(paths, templates[:, :N_IDENTITY], strict=True))
    for axes, name, colour in zip(pairs, (same, other), (BLUE, ORANGE), strict=True):
        axes.plot(vectors[SAMPLES / reference], vectors[SAMPLES / name], ".", color=colour)
        axes.set(xlabel=reference, ylabel=name, xticks=[], yticks=[], xlim=(-90, 90), ylim=(-90, 90), aspect="equal")
    subjects, scores = np.array([path.parent.name for path in paths]), MODEL.method.compare(templates, templates)
    is_genuine, once = subjects[:, None] == subjects, np.tri(len(paths), k=-1, dtype=bool)
    sets = scores[is_genuine & once], scores[~is_genuine & once]
    scale.hist(sets, 40, density=True, histtype="stepfilled", color=[BLUE, ORANGE], label=["One person", "Two people"])
    scale.axvline(MODEL.calibration.threshold(), color="black", linewidth=1, label="Threshold")
    scale.set(xlabel="Score", yticks=[])
    scale.legend(frameon=False, loc="upper left")
    return figure


if __name__ == "__main__":
    ada, ada_again, ben = "ada/neutral.png", "ada/surprise.png", "ben/neutral.png"
    from_face_to_identity([ada, ada_again, ben]).savefig(IMAGES / "identity.webp", dpi=100)
    from_identity_to_decision(ada, ada_again, ben).savefig(IMAGES / "decision.webp", dpi=100)
