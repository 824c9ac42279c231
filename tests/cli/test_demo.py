import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread


def run_demo(folder, *options):
    return subprocess.run(
        [sys.executable, "-m", "tinygrad_lr", "demo", *options],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    result = run_demo(folder)
    assert result.returncode == 0, result.stderr
    return result, folder / "out"


def test_sign_stays_put_and_the_sigmoid_reaches_the_optimum(demo):
    result, _ = demo
    assert re.search(r"after 100 epochs +w1 = 0, w2 = 0, b = 0", result.stdout)
    assert "w1 = 0.5493, w2 = 0.004316, b = -132.6" in result.stdout
    assert "loss 0.0567" in result.stdout
    assert "accuracy 97.7% (334 of these 342" in result.stdout
    assert "training" in result.stderr
    assert "Warning" not in result.stderr


def test_the_two_gradients_agree_and_are_far_from_zero(demo):
    lines = demo[0].stdout.splitlines()
    autodiff, by_hand = (
        [float(number) for number in line.split()[-2:]]
        for line in lines
        if "backward()" in line or "X.T @" in line
    )
    assert autodiff == pytest.approx(by_hand)
    assert min(map(abs, autodiff)) > 0.01


def test_it_writes_the_graph_the_page_and_the_plot(demo):
    _, out = demo
    graph = " ".join(ElementTree.parse(out / "graph.svg").getroot().itertext())
    assert "loss" in graph
    assert "not computed" not in graph
    assert "<svg" in (out / "steps.html").read_text(encoding="utf-8")
    assert imread(out / "training.png").std() > 0


def test_an_unusable_folder_is_an_error_before_any_work(tmp_path):
    (tmp_path / "taken").write_text("mine")
    result = run_demo(tmp_path, "--out", "taken")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is a file" in result.stderr
    assert (tmp_path / "taken").read_text() == "mine"
