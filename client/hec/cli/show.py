"""`hec show`."""

import click

from hec.model_file import load_model
from hec.output import replacing


@click.command()
@click.argument("model")
@click.option("--format", "form", type=click.Choice(["text"]), default="text", show_default=True)
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
def command(model: str, form: str, output: str | None) -> None:
    """Print a saved MODEL."""
    text = load_model(model).text()
    with replacing(output) as stream:
        stream.write(text.encode())
