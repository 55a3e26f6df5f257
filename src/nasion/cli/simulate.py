"""The `simulate` commands."""

import typer

app = typer.Typer()
