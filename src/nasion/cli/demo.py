"""The `demo` command."""

from pathlib import Path

import click
from click.exceptions import Exit

from nasion.cli import options
from nasion.cli.output import EXIT_NO_MATCH, say


@click.command()
@click.option("--out", type=options.PATH, default="nasion-demo", metavar="DIR", help="The folder to write to.")
def demo(out: Path) -> None:
    """Show the main job on the bundled simulated people.

    Enrols them, identifies them under other expressions, and turns a stranger away. Then names them as they
    walk up to a depth camera.

    \b
    Examples:
      nasion demo
      nasion demo --out pictures
    """
    out.mkdir(parents=True, exist_ok=True)
    say("The faces in this demo are simulated. The first run also compiles, and takes longer.")
    from nasion.demo import DOOR, SAMPLES, draw_demo, run_demo

    done = run_demo()
    print(f"Enrolled {len(done.enrolled)} simulated people, with one neutral scan each: {', '.join(done.enrolled)}.\n")
    print(f"  {'scan':22}{'verdict':10}{'score':>7}{'threshold':>11}")
    for trial in done.trials:
        result, scan = trial.result, f"{trial.subject or 'not enrolled'}, {trial.expression}"
        numbers = f"{result.score:7.1f}{result.threshold:11.1f}"
        print(f"  {scan:22}{result.subject or result.verdict:10}{numbers}{'' if trial.is_right else '  wrong'}")
        if result.verdict == "undecided":
            print(f"    {'; '.join(result.advice)}")
    print("\nThree people walk up to a simulated depth camera, at 30 frames a second.\n")
    print(f"  {'visitor':14}{'after':>7}{'from':>8}  nasion says")
    for call in done.calls:
        visit = call.visit
        when = f"{(visit.frame - visit.first_frame + 1) / 30:5.2f} s{visit.nose_tip_mm[2] / 1000:6.2f} m"
        verdict = f"{visit.subject or visit.verdict}{'' if call.is_right else '  wrong'}"
        print(f"  {call.subject or 'not enrolled':14}{when}  {verdict if call.is_verdict else f'({visit.advice[0]})'}")
    rights = [trial.is_right for trial in done.trials] + [call.is_right for call in done.calls if call.is_verdict]
    draw_demo(done, out / "demo.png")
    print(f"\n{sum(rights)} of {len(rights)} verdicts are right. See the scans in {out / 'demo.png'}")
    print(f"To try the other commands, use the scans in {SAMPLES}\nand the recording in {DOOR}")
    if not all(rights):
        raise Exit(EXIT_NO_MATCH)
