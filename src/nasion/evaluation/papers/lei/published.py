"""The figures that Lei et al. give in their text and tables, in per cent. Those of Figs. 7 and 8 are only drawn."""

DATA = {"frgc": "FRGC v2.0", "bu3dfe": "BU-3DFE"}

# Table 1 and Table 2: rank-1, and the ends of its 95% interval.
FEATURES = {
    "A": (80.9, 77.8, 84.1),
    "C": (73.8, 69.3, 78.3),
    "D": (86.3, 83.0, 89.6),
    "N": (85.1, 82.2, 87.9),
    "A+C": (84.8, 80.6, 89.0),
    "A+D": (91.1, 87.4, 94.9),
    "A+N": (92.3, 90.2, 94.5),
    "C+D": (90.2, 87.8, 92.7),
    "C+N": (88.9, 86.0, 91.9),
    "D+N": (90.7, 88.7, 92.7),
    "A+C+D": (92.4, 90.3, 94.5),
    "A+C+N": (91.6, 89.0, 94.3),
    "A+D+N": (93.7, 91.0, 96.3),
    "C+D+N": (93.2, 90.7, 95.8),
    "A+C+D+N": (94.3, 92.2, 96.4),
}
CLASSIFIERS = {
    "lda": (77.8, 74.1, 81.6),
    "polynomial": (81.8, 78.2, 85.4),
    "linear": (93.7, 91.0, 96.4),
    "rbf": (94.5, 91.9, 97.2),
}

# Section 4.6, by database, protocol and fusion: rank-1, and VR at 0.1% FAR after min-max.
RECOGNITION = {
    "frgc": {
        "neutral-vs-expression": {"feature": (95.6, 97.6), "score": (94.4, 96.6)},
        "expression-vs-neutral": {"feature": (96.7, 98.1), "score": (95.3, 97.2)},
    },
    "bu3dfe": {
        "low-vs-high": {"feature": (97.7, 98.2), "score": (95.3, 97.4)},
        "high-vs-low": {"feature": (98.7, 99.0), "score": (96.9, 98.3)},
    },
}

# Section 4.7, by how many of a person's 25 scans are enrolled: VR. The paper gives no size or rate for one subset.
RATIO = {1: 54.9, 6: 89.9, 12: None, 24: 100.0}
