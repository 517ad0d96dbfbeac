"""The document, and the pieces that every page is made of. Only `text` takes a user's words."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from hec.exports.looks import class_colour, isolated, visible


def document(
    *,
    title: str,
    kind: str,
    heading: str,
    figures: dict[str, str],
    sections: Sequence[str],
    data: dict[str, Any],
    scripts: Sequence[str],
) -> str:
    script = "".join(_asset(f"{name}.js") for name in ("common", "sheet", *scripts))
    plain = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return asset(
        "page.html",
        title=escape(visible(title)),
        kind=text(kind),
        heading=heading,
        style=_asset("page.css"),
        figures="".join(f"<div><dt>{n}</dt><dd>{value}</dd></div>" for n, value in figures.items()),
        sections="\n".join(sections),
        # No tag or comment can start in the data, so nothing in it can end its element.
        data=plain.replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def asset(name: str, **fields: str) -> str:
    return Template(_asset(name)).substitute(fields)


def section(title: str, body: str, wide: bool = False) -> str:
    return f'<section class="{"wide" if wide else "half"}"><h2>{title}</h2>{body}</section>'


def table(style: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f'<th scope="col">{words}</th>' for words in heads)
    body = "\n".join(f"<tr><td>{'</td><td>'.join(cells)}</td></tr>" for cells in rows)
    return (
        f'<div class="scroll"><table class="{style}">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def note(words: str) -> str:
    return f'<p class="note">{words}</p>'


def dot(label: int) -> str:
    return f'<i class="dot" style="background:{class_colour(label)}"></i>'


def text(words: str) -> str:
    return escape(isolated(visible(words)))


def _asset(name: str) -> str:
    return files("hec.exports.html").joinpath(name).read_text(encoding="utf-8")
