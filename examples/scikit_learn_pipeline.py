"""Use face descriptors as the first step of a scikit-learn pipeline."""

from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import nasion
from nasion.demo import SAMPLES

names = ["ada", "ben", "cleo", "dev"]
classifier = make_pipeline(nasion.FaceDescriptor(), KNeighborsClassifier(n_neighbors=1, metric="cosine"))
classifier.fit([SAMPLES / name / "neutral.png" for name in names], names)

# Unlike a gallery, a classifier always gives a name, even to a stranger.
print("smiling:", *classifier.predict([SAMPLES / name / "happy.png" for name in names]))
