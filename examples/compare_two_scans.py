"""Ask whether two scans show the same person."""

import nasion
from nasion.demo import SAMPLES

for probe in ("ada/happy.png", "ben/happy.png"):
    result = nasion.compare(SAMPLES / "ada/neutral.png", SAMPLES / probe)
    print(f"{probe}: {'ada' if result.match else 'not ada'} (score {result.score:.1f}, needs {result.threshold:.1f})")
