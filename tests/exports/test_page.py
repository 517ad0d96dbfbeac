"""The page, in headless Chromium."""

from dataclasses import replace

import pytest

from hec.exports import export, notebook_html
from hec_miners.schema import Attribute
from tests.exports.support import (
    HOSTILE,
    ORDINARY,
    awkward_model,
    balanced_tree,
    deep_tree,
    tree_model,
    without_rules,
)

PLAIN = ("one", "two", "three", "four", "five", "six", "seven", "eight")
WEATHER = tree_model(
    [Attribute("outlook", "nominal", ("sunny", "rainy")), Attribute("humidity", "numeric")],
    ("play", "stay"),
    [(0, 0), (1, 70), [2, 0], [1, 3], [0, 4]],
)


def branches(page):
    return page.locator("#nodes .words").all_text_contents()


def chosen(page):
    return page.locator("[aria-selected=true] .words").text_content()


def test_a_tree_shows_its_counts_and_figures(visit):
    page = visit(export(WEATHER, "html"))
    assert page.locator("#node-3 > *").all_text_contents() == [
        "humidity > 70",
        "stay",
        "",
        "4",
        "75.0%",
    ]
    widths = [part.bounding_box()["width"] for part in page.locator("#node-3 .bar i").all()]
    assert widths[1] == pytest.approx(3 * widths[0], rel=0.05)
    assert page.locator(".figures dd").all_text_contents() == [
        "10",
        "3",
        "5",
        "2",
        "90.0%",
        "70.0%",
    ]
    tables = [table.inner_text().split() for table in page.locator("tbody").all()]
    assert tables[0] == [
        "play",
        "3",
        "30.0%",
        "66.7%",
        "100%",
        "stay",
        "7",
        "70.0%",
        "100%",
        "87.5%",
    ]
    assert tables[1] == ["outlook", "50.5%", "humidity", "49.5%"]
    assert tables[2][:6] == ["outlook", "2", "categories", "sunny", "rainy", "tested"]


def test_a_tree_folds_by_mouse_and_by_keyboard(visit):
    page = visit(export(WEATHER, "html"))
    page.click("#node-1 .test")
    assert branches(page) == ["all rows", "outlook = sunny", "outlook = rainy"]
    for key in ("ArrowRight", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    assert page.locator(".path li").all_text_contents() == ["outlook = sunny", "humidity > 70"]
    for key in ("ArrowLeft", "Enter", "End"):
        page.keyboard.press(key)
    assert (len(branches(page)), chosen(page)) == (3, "outlook = rainy")
    page.click("#unfold")
    assert len(branches(page)) == 5


def test_a_search_keeps_the_way_to_each_match(visit):
    page = visit(export(WEATHER, "html"))
    page.fill("#search", "PLAY")
    assert branches(page) == ["all rows", "outlook = sunny", "humidity <= 70"]
    page.fill("#search", "humid")
    assert page.text_content("#status") == "2 matches"
    page.keyboard.press("Enter")
    assert chosen(page) == "humidity > 70"
    page.fill("#search", "snow")
    assert (page.text_content("#status"), branches(page)) == ("0 matches", [])
    page.fill("#search", "")
    assert len(branches(page)) == 5


@pytest.mark.parametrize("make", [lambda: balanced_tree(10_000, 3), lambda: deep_tree(1500, 3)])
def test_a_huge_tree_draws_only_the_rows_in_sight(visit, make):
    model = make()
    page = visit(export(model, "html"))
    page.click("#unfold")
    page.press("#tree", "End")
    assert chosen(page) == model.text().splitlines()[-1].lstrip("| ").split(":")[0]
    assert 10 < len(branches(page)) < 60
    page.evaluate("tree.scrollTop /= 2; drawRows()")
    assert page.evaluate("[...nodes.querySelectorAll('.words')].every((w) => w.clientWidth > 50)")
    page.fill("#search", "x3 >")
    assert page.text_content("#status") == f"{sum(model.tree.attribute == 3):,} matches"


def test_rules_sort_filter_and_load_in_batches(visit):
    model = awkward_model("cba", 1, texts=PLAIN)
    model = replace(model, rules=(model.rules * 150)[:150])
    page = visit(export(model, "html"))

    def column(position):
        return page.locator(f"#rules td:nth-child({position})").all_text_contents()

    assert column(1) == [str(number) for number in range(1, 101)]
    page.locator("#more").dispatch_event("click")
    assert len(column(1)) == 150
    for falling in (True, False):
        page.press("[data-key=lift]", "Enter")
        lifts = sorted(map(model.lift, model.rules), reverse=falling)[:100]
        assert list(map(float, column(8))) == pytest.approx(lifts, abs=0.0051)
    rule = model.rules[0]
    words = rule.conditions[0].text(model.schema.attributes[rule.conditions[0].attribute])
    page.fill("#search", words)
    page.select_option("#class", str(rule.label))
    kept = [r for r in model.rules if r.label == rule.label and words in r.text(model.schema)]
    assert len(column(1)) == len(kept) < 100
    assert set(column(3)) == {model.schema.classes[rule.label]}


@pytest.mark.parametrize("algorithm", ["c45", "cpar"])
def test_labels_stay_text(visit, algorithm):
    page = visit(export(awkward_model(algorithm, 3, classes=8), "html"))
    shown = page.inner_text("body")
    assert [t for t in HOSTILE + ORDINARY if t.replace("\n", "\\n") not in shown] == []
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [
        None,
        0,
        2,
    ]


def test_the_smallest_models_have_a_page(visit):
    assert branches(visit(export(tree_model([], "ab", [[1, 2]]), "html"))) == ["all rows"]
    assert visit(export(without_rules("cba"), "html")).text_content("#status") == "0 of 0"


def test_the_page_follows_the_dark_scheme(visit):
    page, colours = visit(export(WEATHER, "html")), []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    light, dark = (int(colour[4:].split(",")[0]) for colour in colours)
    assert dark < 50 < 200 < light


def test_a_notebook_can_hold_several_models(visit):
    cells = [WEATHER, WEATHER, awkward_model("cba", 1)]
    page = visit("<meta charset=utf-8>" + "".join(map(notebook_html, cells)))
    first, second, rules = page.main_frame.child_frames
    first.click("#node-1 .test")
    assert (len(branches(first)), len(branches(second))) == (3, 5)
    assert rules.locator("#rules tbody tr").count() == len(cells[2].rules)
    assert page.locator("style, script").count() == 0
