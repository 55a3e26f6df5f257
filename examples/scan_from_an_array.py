"""Find the face in points that a camera's SDK has put in memory, and check its quality before using it."""

import nasion
from nasion.demo import SAMPLES

points_in_metres = nasion.read(SAMPLES / "cleo/surprise.png").points / 1000

try:
    face = nasion.prepare(nasion.Scan(points_in_metres, units="m", sensor=(0, 0, 0)))
except nasion.NoFaceError as error:
    raise SystemExit(f"Scan again: {error}") from None

print(f"nose tip at {face.nose_tip_mm.round()} mm, quality {face.quality.score:.2f}")
for line in face.quality.advice:
    print(f"advice: {line}")
