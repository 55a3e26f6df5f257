"""What all commands share: a quick start, and results that reach stdout whole."""

import json
import os
import pty
import signal
import subprocess
import sys
import time

import pytest

from nasion.demo import SAMPLES


def test_help_loads_no_numpy(run_nasion):
    result = run_nasion("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Examples:" in result.stdout
    assert "click" in result.stderr and "numpy" not in result.stderr


@pytest.mark.parametrize("arguments", [[], ["identfy"], ["compare", "a.ply"], ["identify", "a.db", "a.ply", "--top=0"]])
def test_a_mistyped_command_is_not_taken_for_no_match(run_nasion, arguments):
    result = run_nasion(*arguments)
    assert (result.returncode, result.stdout) == (2, "") and result.stderr.startswith("Usage: nasion")


@pytest.mark.parametrize("ending", ["raise EOFError('no weights')", "raise SystemExit('no weights')"])
def test_a_users_method_that_gives_up_is_an_error_with_its_reason(run_nasion, tmp_path, ending):
    (tmp_path / "mine.py").write_text(ending)
    result = run_nasion("evaluate", SAMPLES, "--method", "mine:M", "--out", "results", cwd=tmp_path)
    assert result.returncode == 2 and "no weights" in result.stderr


def test_the_shell_completes_commands(run_nasion):
    typed = {"_NASION_COMPLETE": "bash_complete", "COMP_WORDS": "nasion ide", "COMP_CWORD": "1"}
    result = run_nasion(env=os.environ | typed)
    assert (result.returncode, result.stdout) == (0, "plain,identify\n")


def test_results_reach_a_pipe_while_a_terminal_shows_progress():
    command = [sys.executable, "-m", "nasion", "inspect", "missing-1.ply", "missing-2.ply", "--json"]
    screen, terminal = (os.fdopen(end, "r+b", buffering=0) for end in pty.openpty())
    with screen, terminal:
        options = {"stdout": subprocess.PIPE, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
        result = subprocess.run(command, check=False, **options)
        assert b"Inspecting" in screen.read(4096)
    assert [json.loads(line)["scan"] for line in result.stdout.splitlines()] == ["missing-1.ply", "missing-2.ply"]


def test_a_closed_pipe_is_not_taken_for_no_match():
    command = [sys.executable, "-m", "nasion", "--version"]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        result = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (result.returncode, result.stderr) == (2, b"")


def test_names_that_the_terminal_cannot_show_are_escaped(run_nasion, tmp_path):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = run_nasion("enrol", tmp_path / "people.db", "Zoë", SAMPLES / "ada/neutral.png", env=ascii_only)
    assert result.returncode == 0 and result.stdout.startswith(r"Zo\xeb: enrolled")


def test_evaluate_goes_on_after_ctrl_c_and_keeps_its_results_private(run_nasion, tmp_path):
    command, cache = ["evaluate", SAMPLES, "--bee", "--out", tmp_path], tmp_path / "nasion-cache"
    with subprocess.Popen([sys.executable, "-m", "nasion", *command], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(cache.glob("[!.]*"))) < 3:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    kept = {file: file.stat().st_mtime_ns for file in cache.iterdir()}
    assert run_nasion(*command).returncode == 0
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert {file.stat().st_mode & 0o777 for file in tmp_path.rglob("*.*")} == {0o600}


@pytest.mark.parametrize(
    ("fault", "message"),
    [("raise MemoryError", "not enough memory"), ("1 / 0", "unexpected ZeroDivisionError at line 2")],
)
def test_no_failure_is_taken_for_no_match(fault, message):
    program = f"import nasion.cli\ndef fail(**_): {fault}\nnasion.cli.app.commands['inspect'].callback = fail\n"
    command = [sys.executable, "-c", program + "nasion.cli.main()", "inspect", "a.ply"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2 and message in result.stderr and "Traceback" not in result.stderr
