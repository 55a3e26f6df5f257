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

    Enrols them, identifies them under other expressions, and turns a stranger away.

    \b
    Examples:
      nasion demo
      nasion demo --out pictures
    """
    out.mkdir(parents=True, exist_ok=True)
    say("The faces in this demo are simulated. The first run also compiles, and takes longer.")
    from nasion.demo import SAMPLES, draw_demo, run_demo

    done = run_demo()
    print(f"Enrolled {len(done.enrolled)} simulated people, with one neutral scan each: {', '.join(done.enrolled)}.\n")
    print(f"  {'scan':22}{'verdict':10}{'score':>7}{'threshold':>11}")
    for trial in done.trials:
        result, scan = trial.result, f"{trial.subject or 'not enrolled'}, {trial.expression}"
        numbers = f"{result.score:7.1f}{result.threshold:11.1f}"
        print(f"  {scan:22}{result.subject or result.verdict:10}{numbers}{'' if trial.is_right else '  wrong'}")
        if result.verdict == "undecided":
            print(f"    {'; '.join(result.advice)}")
    n_right = sum(trial.is_right for trial in done.trials)
    draw_demo(done, out / "demo.png")
    print(f"\n{n_right} of {len(done.trials)} verdicts are right. See them in {out / 'demo.png'}")
    print(f"To try the other commands, use the scans in {SAMPLES}")
    if n_right < len(done.trials):
        raise Exit(EXIT_NO_MATCH)
