"""The `reproduce` commands."""

import typer

app = typer.Typer()
