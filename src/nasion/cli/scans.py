"""The `scans` commands."""

import typer

app = typer.Typer()
