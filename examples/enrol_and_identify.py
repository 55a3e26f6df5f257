"""Enrol people in a gallery file in the current folder, and name the person in a new scan."""

import nasion
from nasion.demo import SAMPLES

gallery = nasion.Gallery("people.db")
for name in ("ada", "ben", "cleo"):
    gallery.enrol(name, SAMPLES / name / "neutral.png")

for probe in ("ben/happy.png", "stranger/neutral.png"):
    result = gallery.identify(SAMPLES / probe)
    print(f"{probe}: {result.subject or 'nobody we know'} (score {result.score:.1f}, needs {result.threshold:.1f})")
