"""`hec show`."""

from pathlib import Path

import click

from hec.exports import FORMATS, export
from hec.model_file import load_model
from hec.output import check_output, replacing


@click.command("show")
@click.argument("model")
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMATS),
    help="What to write. [the one that FILE's name ends in, or text]",
)
@click.option(
    "--max-depth",
    type=click.IntRange(1),
    metavar="N",
    help="Levels of a tree to draw in dot and svg. [as many as stay legible]",
)
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
def command(model: str, form: str | None, max_depth: int | None, output: str | None) -> None:
    """Print or export a saved MODEL.

    \b
    text   the whole tree, or the rule list
    rules  CSV, a rule a row, with support, confidence and lift
    dot    a picture of a tree, for Graphviz
    svg    a picture of a tree
    html   a page to explore the model in, which works offline
    sql    one expression that gives the class, for SQLite, DuckDB and PostgreSQL
    pmml   PMML 4.4, for a scoring engine
    """
    check_output(output, [model])
    text = export(load_model(model), form or _named_format(output or ""), max_depth=max_depth)
    with replacing(output) as stream:
        stream.write(text.encode())


def _named_format(output: str) -> str:
    ending = Path(output).suffix.lower().removeprefix(".")
    return ending if ending in FORMATS else {"csv": "rules", "gv": "dot"}.get(ending, "text")
