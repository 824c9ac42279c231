import re
import shutil
from xml.etree import ElementTree

import graphviz
import numpy as np
import pytest

import tinygrad_lr as tg
from tests.views.examples import (
    AWKWARD_NAMES,
    chain,
    leaf,
    network,
    sign_perceptron,
    worked_example,
)
from tinygrad_lr.checks.samples import samples


def texts(tensor):
    svg = ElementTree.fromstring(tg.draw(tensor).pipe("svg"))
    return [x.text.replace("\xa0", " ").strip() for x in svg.iterfind(".//{*}text")]


def size(tensor):
    svg = ElementTree.fromstring(tg.draw(tensor).pipe("svg"))
    return [float(x) for x in svg.get("viewBox").split()[2:]]


def test_the_worked_example_shows_values_gradients_and_local_derivatives():
    loss = worked_example()
    loss.backward()
    assert {
        *("z", "= t₁ + b", "0.2689", "1.313", "grad −3.718", "grad [−16.08, −1.462]"),
        *("× 0.1966", "× −3.718", "× [22, 2]"),
    } <= set(texts(loss))


def test_before_backward_a_gradient_is_not_computed_and_stays_so():
    x = leaf(2)
    (x * 5).backward()
    shown = texts(x * 3e-7)
    assert [text for text in shown if text.startswith("grad")] == ["grad not computed"] * 2
    assert "× 3e-07" in shown
    assert x.grad == 5


def test_an_accumulated_gradient_is_told_from_this_pass():
    x = leaf(2)
    y = x * 5
    y.backward()
    y.backward()
    assert {"grad 5", "but .grad holds 10"} <= set(texts(y))


def test_the_computation_is_shown_as_written_under_the_callers_names():
    a, params, data = leaf(1), {"k": leaf(2)}, np.ones(2)
    difference = a - params["k"]
    assert {"a", "difference", "= a − params['k']", "= difference/data"} <= set(
        texts(difference / data)
    )


def test_values_are_those_that_the_forward_pass_saw():
    w = leaf(2)
    y = w * w
    w.data = 7
    assert "7" not in texts(y)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_appear_as_typed(name):
    assert {name, f"= {name} + 1"} <= set(texts(leaf(1, name) + 1))


def test_a_dead_edge_stands_out():
    assert texts(sign_perceptron()).count("× 0, dies") == 1
    assert "dashed" not in tg.draw(worked_example()).source


def test_only_the_gradients_that_are_set_are_shown():
    a, b = leaf(2), leaf(-3)
    product = a * b
    loss = product * 5

    def gradients():
        return sorted(text for text in texts(loss) if "grad" in text)

    loss.grad = 1.0
    assert gradients() == ["grad 1", *["grad not computed"] * 3]
    product.grad = 4.0  # filled in by hand, and wrongly
    assert gradients() == ["grad 1", "grad 4", *["grad not computed"] * 2]


def outlines(drawing):
    svg = ElementTree.fromstring(drawing.pipe("svg"))
    boxes = svg.iterfind(".//{*}g[@class='node']/{*}polygon")
    return [svg.get("viewBox"), *(x.get("points") for x in boxes)]


@pytest.mark.parametrize("make", [sign_perceptron, network((2, 3, 1))[1]])
def test_a_handout_has_the_layout_of_its_answer_key(make):
    loss = make()
    loss.backward()
    key = outlines(tg.draw(loss))
    for hide in ["values", "derivatives", ("values", "derivatives", "gradients")]:
        assert outlines(tg.draw(loss, hide=hide)) == key


def test_a_handout_holds_none_of_the_hidden_answers():
    loss = worked_example()
    loss.backward()
    answers = {"values": "0.2689", "derivatives": "0.1966", "gradients": "16.08"}
    for hide in answers:
        source = tg.draw(loss, hide=hide).source
        assert [kind for kind in answers if answers[kind] not in source] == [hide]
        assert "−25" in source  # an input's value is the question
    assert not re.search(r"\d\.\d{3}", tg.draw(loss, hide=list(answers)).source)


def test_a_handout_does_not_tell_a_dead_edge_from_a_live_one():
    def handout(x):
        loss = tg.relu(leaf(x, "x") - 1)
        loss.backward()
        return tg.draw(loss, hide=["values", "derivatives", "gradients"]).source

    assert handout(0).replace(">0<", ">2<") == handout(2)


def test_modules_are_clusters_and_pictures_fit_a_screen():
    loss = network()[1]()
    loss.backward()
    assert {"Sequential", "Linear(2, 16)", "Linear(16, 16)", "Tanh()"} <= set(texts(loss))
    assert tg.draw(loss).source.count("subgraph cluster") == 6
    # Scaled to a 1920 × 1080 screen, the 12-point text is at least 14 pixels high.
    for width, height in (size(loss), size(worked_example())):
        assert 12 * min(1920 / width, 1080 / height) >= 14


def test_a_huge_graph_is_folded_and_says_so():
    y = chain(100_000)
    shown = texts(y)
    assert len(shown) < 200
    assert any(re.fullmatch(r"99,9\d\d of 100,001 nodes folded", text) for text in shown)


def test_with_no_limit_nothing_is_folded():
    assert "folded" in tg.draw(chain(100)).source
    assert "folded" not in tg.draw(chain(100), limit=None).source
    assert "nodes folded" not in tg.replay(chain(301), limit=None).html


def test_every_op_can_be_drawn_and_explained():
    for op in tg.ops.BUILT_IN.values():
        for sample in samples(op):
            out = sample.call(*map(leaf, sample.variables))
            assert tg.draw(out).source.count("->") >= len(sample.variables)
            assert "rule applied" not in str(tg.explain(out))


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
def test_files_need_no_system_graphviz(tmp_path, monkeypatch, capfd, suffix, start):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    drawing = tg.draw(worked_example(), tmp_path / f"graph.{suffix}")
    assert (tmp_path / f"graph.{suffix}").read_bytes().startswith(start)
    assert isinstance(drawing, graphviz.Digraph)
    assert capfd.readouterr().err == ""


def test_notebooks_and_render_need_no_system_graphviz(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    drawing = tg.draw(worked_example())
    assert "<svg" in drawing._repr_mimebundle_()["image/svg+xml"]
    assert drawing.render(tmp_path / "graph") == str(tmp_path / "graph.svg")
    assert (tmp_path / "graph.svg").exists()


def test_without_a_renderer_dot_still_works(tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('no libexpat')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(OSError, match=r"libexpat.*install graphviz"):
        tg.draw(worked_example(), tmp_path / "graph.svg")
    tg.draw(worked_example(), tmp_path / "graph.dot")
    assert [path.name for path in tmp_path.glob("graph*")] == ["graph.dot"]


def test_misuse_is_explained(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg"):
        tg.draw(worked_example(), tmp_path / "graph.docx")
    with pytest.raises(ValueError, match=r"'grads'.*'gradients'"):
        tg.draw(worked_example(), hide="grads")
    with pytest.raises(TypeError, match="Tensor"):
        tg.draw(1.5)
    assert "nothing requires a gradient" in tg.draw(tg.Tensor(1) + 1).source


def test_a_module_that_keeps_its_output_can_be_drawn():
    class Keeping(tg.nn.Module):
        def forward(self, x):
            self.kept = x.tanh() * np.ones(2)
            return self.kept

    assert "Keeping()" in texts(Keeping()(leaf([1, 2])).sum())
