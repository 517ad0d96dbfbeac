"""A tree's picture in the page. Where it would shrink too far to read, an outline stands in."""

from html import escape

from hec.exports import svg
from hec.exports.html.markup import note, section
from hec.exports.looks import class_colour
from hec.exports.outline import Box, Outline

_LEAST_SCALE = 0.72
_AROUND = 100  # pixels of margins beside the picture
_WIDEST, _PAPER = 1140, (700, 880)  # pixels for it on a screen, and on a printed page
_LEAST_PRINTED_SCALE = 0.55


def picture_section(title: str, picture: Outline) -> str:
    drawing, width, height = svg.draw(picture)
    media = [f"screen and (max-width: {_LEAST_SCALE * width + _AROUND:.0f}px)"]
    if _LEAST_SCALE * width > _WIDEST:
        media.append("screen")
    if min(_PAPER[0] / width, _PAPER[1] / height) < _LEAST_PRINTED_SCALE:
        media.append("print")
    swap = "#picture svg { display: none } #outline { display: block }"
    body = (
        f'<style>@media {", ".join(media)} {{ {swap} }}</style><div id="picture">{drawing}'
        f'<div id="outline">{_outline(picture.boxes)}{note(escape(picture.caption))}</div></div>'
    )
    remark = (
        "A leaf gives its answer, its training rows, and the share of them that are of that class."
    )
    return section(title, body + note(remark), wide=True)


def _outline(boxes: list[Box]) -> str:
    parts, depth = [], -1
    for box in boxes:
        parts.append("<ul>" if box.depth > depth else "</li>" + "</ul></li>" * (depth - box.depth))
        depth = box.depth
        condition = f'<span class="words">{escape(box.condition or "All rows")}</span>'
        parts.append(f"<li><p>{condition} {_answer(box)}</p>")
    return "".join(parts) + "</li></ul>" * (depth + 1)


def _answer(box: Box) -> str:
    detail = escape(box.detail)
    if box.label is None:
        leaves = f"{escape(box.title)}, " if box.folded else ""
        return f'<span class="answer">{leaves}{detail}</span>'
    colour = class_colour(box.label)
    return (
        f'<span class="answer leaf" style="border-color:{colour};background:{colour}24">'
        f'<b class="class">{escape(box.title)}</b> {detail}</span>'
    )
