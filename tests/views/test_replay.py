"""The page, in real Chromium."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import tinygrad_lr as tg
from tests.views.examples import AWKWARD_NAMES, chain, leaf, network, worked_example


@pytest.fixture
def show(browser, tmp_path):
    """Opens a loss's page. The test then fails on any console error or outside request."""
    problems, pages = [], []

    def open_page(loss, wrap=lambda replay: replay.html, **options):
        path = tmp_path / "steps.html"
        path.write_text(wrap(tg.replay(loss)), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda x: x.url == path.as_uri() or problems.append(x.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


def numbers_in(text):
    return [float(x) for x in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", text.replace("−", "-"))]


def test_stepping_shows_the_engines_numbers_on_a_fixed_picture(show):
    loss = worked_example()
    loss.backward()
    page = show(loss)
    corner = page.locator("#n0 polygon").first.bounding_box()
    edges = set()
    for step in tg.explain(loss).steps:
        page.click("#next")
        gradient = np.ravel(step.input.item.grad)
        expected = [step.upstream, *np.ravel(step.local), *gradient]
        assert numbers_in(page.inner_text("#numbers")) == pytest.approx(expected, rel=5e-4)
        in_graph = page.locator(".node.active text").last.text_content()
        assert numbers_in(in_graph) == pytest.approx(gradient, rel=5e-4)
        assert step.output.line.text in page.inner_text("#line")
        edges.add(page.get_attribute(".edge.active", "id"))
        assert page.locator("#n0 polygon").first.bounding_box() == corner
    assert len(edges) == 5


def test_keys_slider_and_play(show):
    page = show(worked_example())
    for key, position in [("ArrowRight", 1), ("End", 5), ("ArrowRight", 5), ("ArrowLeft", 4)]:
        page.keyboard.press(key)
        expect(page.locator("#position")).to_have_text(f"Step {position} of 5")
    page.fill("#slider", "0")
    assert page.locator("text=grad ?").count() == 5
    page.clock.install()
    page.click("#play")
    page.clock.run_for(20_000)
    expect(page.locator("#position")).to_have_text("Step 5 of 5")
    expect(page.locator("#play")).to_have_text("Play")


def test_the_quiz_hides_the_gradient_and_marks_answers(show):
    page = show(worked_example())
    page.click("#next")
    page.click("#next")
    page.check("#quiz")
    assert "0.7311" not in page.inner_text("body")
    for answer, verdict in [("", "Type a number"), ("0.73", "sign"), ("-0.5", "Not quite")]:
        page.fill("#answer", answer)
        page.click("#check")
        expect(page.locator("#verdict")).to_contain_text(verdict)
    page.fill("#answer", "−0,73")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Right: −0.7311. 0 of 1")
    page.keyboard.press("Enter")  # on Next, which now has the focus
    page.keyboard.type("-73/100\n")
    expect(page.locator("#verdict")).to_contain_text("1 of 2")


def test_heatmaps_give_values_on_hover(show):
    x = leaf(np.arange(30.0).reshape(5, 6))
    page = show((x**2).sum())
    page.keyboard.press("End")
    page.locator(".heatmap").last.locator("span").nth(8).hover()
    expect(page.locator("#readout")).to_have_text("contribution[1, 2] = 16")


def test_names_full_of_markup_stay_text(show):
    names = [*AWKWARD_NAMES, "<img src=x onerror=alert(1)>", "<!--<script>"]
    page = show(sum(leaf(1, name) for name in names))
    seen = ""
    for _ in range(2 * len(names)):
        page.keyboard.press("ArrowRight")
        seen += page.inner_text("#title")
    drawn = page.locator("#graph text").all_text_contents()
    assert all(name in seen and name in drawn for name in names)
    assert page.locator("img").count() == 0


def test_a_large_graph_pans_zooms_and_follows_the_step(show):
    page = show(chain(10_000))
    assert "folded" in page.inner_text("#notes")
    page.keyboard.press("End")
    node = page.locator(".node.active")
    expect(node).to_be_in_viewport()
    before = node.bounding_box()
    page.mouse.move(100, 300)
    page.mouse.down()
    page.mouse.move(160, 300)
    page.mouse.up()
    assert node.bounding_box()["x"] == pytest.approx(before["x"] + 60, abs=1)
    page.keyboard.press("+")
    assert node.bounding_box()["width"] > 1.2 * before["width"]


def test_a_phone_in_the_dark(show):
    page = show(network()[1](), viewport={"width": 360, "height": 700}, color_scheme="dark")
    for _ in range(17):
        page.click("#next")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    background = "getComputedStyle(document.body).backgroundColor"
    assert max(numbers_in(page.evaluate(background))) < 50
    page.uncheck("#dark")
    assert min(numbers_in(page.evaluate(background))) > 200


def test_inside_a_notebooks_frame(show):
    wrap = lambda replay: f'<meta charset="utf-8">{replay._repr_html_()}'  # noqa: E731
    frame = show(worked_example(), wrap).frame_locator("iframe")
    frame.locator("#quiz").check()
    frame.locator("#next").click()
    frame.locator("#answer").press_sequentially("-3.72\n")
    expect(frame.locator("#verdict")).to_contain_text("Right")


def test_the_file_holds_no_absolute_path(tmp_path):
    loss = leaf(1) / 2 * len(["/home/some one/x.npy", r"C:\Users\me\y.npy"])  # see /srv/me/z
    tg.replay(loss, tmp_path / "steps.html")
    page = (tmp_path / "steps.html").read_text(encoding="utf-8")
    assert "leaf(1) / 2" in page
    for folder in (str(Path(__file__).parent), str(tmp_path), "some one", "Users", "/srv"):
        assert folder not in page
