"""The page in headless Chromium, and DOT in Graphviz.

Screenshots go to the test's undeclared outputs.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.render.chromium import Chromium
from tests.render.plans import BERT, MARKUP, chain, hostile, large, render

SELECTED = "$('#' + $('#graph').getAttribute('aria-activedescendant'))"
IN_SIGHT = f"""((row, box) => row.top >= box.top && row.bottom <= box.bottom)(
    {SELECTED}.getBoundingClientRect(), $('#graph').getBoundingClientRect())"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Chromium(tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()


@pytest.fixture
def show(browser, tmp_path, request):
    def show(arguments, **options):
        (tmp_path / "plan.html").write_text(render("html", *arguments), "utf-8")
        browser.open(tmp_path / "plan.html", **options)
        return browser

    yield show
    folder = Path(os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", tmp_path))
    browser.screenshot(folder / f"{request.node.name}.png")
    assert browser.seen("Runtime.exceptionThrown") == []
    assert browser.seen("Log.entryAdded") == []
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def find(page, text):
    page.press("/")
    page.call("Input.insertText", text=text)
    page.press("Enter", "Escape")


def test_the_keyboard_reaches_a_nodes_reason(show):
    fallback = json.loads(render("json", *BERT))["fallbacks"][0]
    page = show(BERT)
    page.press("Tab", "Enter", "ArrowDown", "ArrowRight", "ArrowRight")
    details = page.value("$('#details').textContent")
    assert fallback["node"] in details and fallback["detail"] in details
    page.press("ArrowLeft", "ArrowLeft")
    assert page.value(f"{SELECTED}.ariaExpanded") == "false"
    page.press("h", "Enter", "Tab", "Enter")
    assert "Partition 0" in page.value("$('#details .badge').textContent")
    assert page.value(IN_SIGHT)


def test_a_fix_finds_its_nodes_and_a_click_opens_a_step(show):
    page = show(BERT)
    page.click("#step-0")
    assert page.value("$('#step-0').ariaExpanded") == "true"
    page.click("#step-0")
    page.click("#fixes button")
    assert page.value("$('#matches').value") == "1 of 12"
    page.press("N")
    assert page.value("$('#matches').value") == "12 of 12"
    assert page.value(IN_SIGHT)


def test_a_module_opens_and_finds_its_nodes(show):
    page = show(BERT)
    encoder = "#modules [aria-label^='Modules in model.encoder']"
    layer = "#modules [data-query='module:model.encoder.layer.3']"
    for selector in (encoder, layer):
        page.value(f"$({json.dumps(selector)}).scrollIntoView()")
        page.click(selector)
    badge = page.value(f"$({json.dumps(layer + ' .badge')}).textContent")
    on_host, _, nodes, *_ = badge.split()
    fallbacks = json.loads(render("json", *BERT))["fallbacks"]
    assert int(on_host) == sum("/layer.3/" in each["node"] for each in fallbacks)
    assert page.value("$('#matches').value").endswith(f" of {nodes}")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_systems_scheme_until_told_otherwise(show, scheme):
    page = show([*BERT, "--objective=latency"], scheme=scheme)
    red = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] > 128"
    for light in (scheme == "light", scheme != "light"):
        assert page.value(red) == light
        page.click("#theme")


def test_names_that_look_like_markup_stay_text(show, tmp_path):
    page = show(hostile(tmp_path))
    for name in MARKUP:
        find(page, name)
        assert page.value("$('#details code').textContent") == name
    assert page.value("[window.hacked, $('img')]") == [None, None]
    assert page.value("$('h1').textContent").startswith("<b>model.txt")


@pytest.mark.parametrize("period", [2, 40, 20_000])
def test_ten_thousand_nodes_keep_the_document_small(show, tmp_path, period):
    page = show(large(tmp_path, period))
    page.click("#toggle-all")
    find(page, "layer/7777/")
    assert page.value(f"{SELECTED}.querySelector('code').textContent") == "layer/7777/n"
    page.press("PageDown", "End")
    assert "layer/10000/n" in page.value(f"{SELECTED}.textContent")
    assert page.value(IN_SIGHT)
    assert page.value("document.querySelectorAll('*').length") < 1000


def test_a_narrow_window_needs_no_sideways_scrolling(show):
    page = show(BERT, width=420)
    assert page.value("document.documentElement.scrollWidth") <= 420


def test_a_model_with_no_nodes_ignores_keys(show, tmp_path):
    page = show(chain(tmp_path / "empty.txt", []))
    page.press("Tab", "Enter", "End", "h", "n")
    page.click("#toggle-all")
    assert page.value("$('#rows').children.length") == 0


def graphviz_texts(arguments):
    assert shutil.which("dot"), "this needs Graphviz: apt-get install graphviz"
    done = subprocess.run(
        ["dot", "-Tsvg"],
        input=render("dot", *arguments).encode(),
        capture_output=True,
        check=True,
    )
    assert b"Warning" not in done.stderr
    return [e.text for e in ElementTree.fromstring(done.stdout).findall(".//{*}text")]


def test_graphviz_keeps_names_as_text(tmp_path):
    assert set(MARKUP) <= set(graphviz_texts(hostile(tmp_path)))


def test_graphviz_draws_a_real_model():
    assert graphviz_texts(BERT).count("Softmax") == 12


def test_graphviz_draws_a_large_model_as_steps(tmp_path):
    assert graphviz_texts(large(tmp_path, 40)).count("39 nodes") == 250
