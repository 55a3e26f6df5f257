"""Open a door once for each enrolled person who walks up to it. For a live camera, give "realsense" for DOOR."""

import nasion
from nasion.demo import DOOR, SAMPLES

gallery = nasion.Gallery("people.db")
gallery.enrol_all((name, SAMPLES / name / "neutral.png") for name in ("ada", "ben", "cleo"))

watch, answered = gallery.watch(), set()
for frame in nasion.frames(DOOR):
    for visit in watch.update(frame):
        if visit.ended:
            answered.discard(visit.id)
        elif visit.verdict != "undecided" and visit.id not in answered:
            answered.add(visit.id)
            print(f"Open for {visit.subject}" if visit.subject else "Ring the bell")
