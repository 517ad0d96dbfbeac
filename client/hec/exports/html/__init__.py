"""One page that needs no network. Python writes the facts; a script shows the tree or the rules."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from string import Template

from hec.exports.html import facts
from hec.exports.html.views import view_of
from hec.exports.looks import class_colour, visible
from hec_miners.model import Model


def render(model: Model) -> str:
    view, schema = view_of(model), model.schema
    classes = [
        {"name": visible(c), "colour": class_colour(i)} for i, c in enumerate(schema.classes)
    ]
    data = json.dumps({"classes": classes, **view.data}, ensure_ascii=False, separators=(",", ":"))
    script = _asset("common.js") + _asset(f"{view.name}.js")
    return Template(_asset("page.html")).substitute(
        target=escape(visible(schema.target.name)),
        algorithm=escape(model.algorithm),
        kind=view.title,
        style=_asset("page.css"),
        figures=facts.figures(model, view),
        view=Template(_asset(f"{view.name}.html")).substitute(
            picture=view.picture, unit=view.unit.title()
        ),
        classes=facts.classes(model, view),
        importances=facts.importances(model, view),
        columns=facts.columns(model),
        settings=facts.settings(model),
        # No tag or comment can start in the data, so nothing in it can end its element.
        data=data.replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
