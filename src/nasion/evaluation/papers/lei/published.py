"""The figures that Lei et al. give in their text and tables, in per cent. Those of Figs. 7 and 8 are only drawn."""

DATA = {"frgc": "FRGC v2.0", "bu3dfe": "BU-3DFE"}

# Table 1 and Table 2: rank-1.
FEATURES = {
    "A": 80.9,
    "C": 73.8,
    "D": 86.3,
    "N": 85.1,
    "A+C": 84.8,
    "A+D": 91.1,
    "A+N": 92.3,
    "C+D": 90.2,
    "C+N": 88.9,
    "D+N": 90.7,
    "A+C+D": 92.4,
    "A+C+N": 91.6,
    "A+D+N": 93.7,
    "C+D+N": 93.2,
    "A+C+D+N": 94.3,
}
CLASSIFIERS = {"lda": 77.8, "polynomial": 81.8, "linear": 93.7, "rbf": 94.5}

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
