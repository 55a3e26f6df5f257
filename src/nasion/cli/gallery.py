"""The `gallery` commands."""

import typer

app = typer.Typer()
