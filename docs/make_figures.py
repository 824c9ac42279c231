"""Regenerate every picture in docs/figures: `python docs/make_figures.py`.

The screenshot and the animation need Playwright, and Chromium on PATH or its path in CHROMIUM.
"""

import io
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

import tinygrad_lr as tg
from tinygrad_lr import nn
from tinygrad_lr.files import write_atomically
from tinygrad_lr.play.server import Server

FIGURES = Path(__file__).resolve().parent / "figures"
LESSONS = sorted((FIGURES.parents[1] / "examples").glob("[0-9][0-9]_*.py"))
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def main() -> None:
    chromium = find_chromium()
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        for lesson in LESSONS:
            run_python(scratch, str(lesson))
        run_python(scratch, "-m", "tinygrad_lr", "demo", "--out", "demo")
        Path(scratch, "demo", "training.png").rename(out / "demo.png")
        draw_worked_example(out / "worked-example.svg")
        page = draw_network(out / "network.svg")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
            photograph_tanh_step(browser, page, out / "replay.png")
            film_playground(browser, out / "playground.gif")

        # Only now, so that a failure above leaves the old set whole.
        FIGURES.mkdir(exist_ok=True)
        for picture in sorted([*out.glob("*.png"), *out.glob("*.svg"), *out.glob("*.gif")]):
            write_atomically(FIGURES / picture.name, picture.read_bytes())
            print(f"docs/figures/{picture.name:<24}{picture.stat().st_size / 1000:4.0f} kB")


def find_chromium() -> str:
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    found = next(filter(None, map(shutil.which, names)), None)
    return found or sys.exit("The figures need chromium on PATH, or its path in CHROMIUM.")


def run_python(folder: str, *arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, check=True)


def draw_worked_example(path: Path) -> None:
    w = tg.Tensor([1, 1], requires_grad=True)
    b = tg.Tensor(-25, requires_grad=True)
    x = tg.Tensor([22, 2])
    z = w @ x + b
    p = tg.sigmoid(z)
    loss = tg.binary_cross_entropy(p, 1)
    loss.backward()
    tg.draw(loss, path)


def draw_network(path: Path) -> str:
    """Draw a 2-16-16-1 network on made-up points, and return its replay page."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16, 2))
    y = X[:, :1] * X[:, 1:] > 0
    model = nn.Sequential(
        nn.Linear(2, 16, rng=rng),
        nn.Tanh(),
        nn.Linear(16, 16, rng=rng),
        nn.Tanh(),
        nn.Linear(16, 1, rng=rng),
    )
    z = model(X)
    loss = tg.binary_cross_entropy_with_logits(z, y)
    loss.backward()
    tg.draw(loss, path)
    return tg.replay(loss).html


def photograph_tanh_step(browser: Browser, html: str, path: Path) -> None:
    page = browser.new_page(viewport={"width": 1440, "height": 860}, offline=True)
    page.set_content(html)
    page.click("#skip")
    while "tanh" not in page.inner_text("#title"):
        page.click("#next")
    page.screenshot(path=path, animations="disabled")


def film_playground(browser: Browser, path: Path) -> None:
    """The penguins are learnt, and then one penguin's gradient flows back to the weights."""
    page = browser.new_page(viewport={"width": 1280, "height": 720}, device_scale_factor=0.75)
    frames, milliseconds = [], []

    def film(shown_for: int) -> None:
        page.wait_for_selector("#train[aria-busy=false]")
        frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
        milliseconds.append(shown_for)

    with Server(0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(server.address + "#start=-3,-0.5,0&rate=1")
        film(700)
        for steps in (1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 6, 8):
            for _ in range(steps):
                page.dispatch_event("#forward", "click")
            film(200)
        milliseconds[-1] = 1200
        box = page.locator("#plane .class-1").first.bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        film(1000)
        while page.inner_text("#point #position") != "The update":
            page.dispatch_event("#point #next", "click")
            film(900)
        milliseconds[-1] = 2500
        server.shutdown()

    # With one palette and no dithering, a frame stores only the pixels that changed.
    palette = Image.fromarray(np.vstack([frames[0], frames[12], frames[-1]]))
    palette = palette.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=milliseconds, loop=0)


if __name__ == "__main__":
    main()
