import tracemalloc

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_lr as tg
from tests.views.examples import leaf
from tinygrad_lr.views.records import Records


def test_each_use_of_an_edited_parameter_shows_the_value_that_it_saw():
    w = leaf(2)
    before = w * 3
    w.data = 10
    loss = before + w * w
    loss.backward()
    text = str(tg.explain(loss))
    for line in ["w₁ = 2", "before = w₁ × 3 = 6", "w₂ = edited(w₁) = 10", "t₁ = w₂ × w₂ = 100"]:
        assert line in text
    assert "∂loss/∂w₂ = 10 + 10 = 20" in text
    assert text.endswith("Gradients\n  ∂loss/∂w₁ = 23")
    assert w.grad == 23


def test_an_edited_inner_node_and_a_refilled_constant():
    w, buffer = leaf([1, 2]), np.zeros(2)
    h = w * 2
    h.data[0] = 7
    loss = 0
    for fill in (1, 5, 5):
        buffer[:] = fill
        loss = loss + h @ buffer
    loss.backward()
    records = Records(loss)
    for node in records.nodes:
        if node.inputs and not node.edit:
            assert_array_equal(node.call.op.forward(*(x.value for x in node.inputs)), node.value)
        if node.arriving:
            assert_array_equal(sum(step.contribution for step in node.arriving), node.gradient)
    assert sum(node.item is buffer for node in records.nodes) == 2
    assert_array_equal(records.steps[-1].total, w.grad)


def loop_over_rows(rows):
    p = leaf(np.arange(rows), "p")
    return sum(p[i] ** 2 for i in range(rows))


def test_steps_that_keep_no_arrays_give_the_same_numbers_in_any_order():
    steps = [step for step in Records(loop_over_rows(50)).steps if step.kind == "index"]
    for position in [*range(50), 30, 3, 48]:
        row, rows = 49 - position, np.arange(50)
        assert_allclose(steps[position].local, rows == row)
        assert_allclose(steps[position].contribution, 2 * rows * (rows == row))
        assert_allclose(steps[position].total, 2 * rows * (rows >= row))


def test_a_loop_over_rows_keeps_no_array_per_row():
    def peak(rows):
        loss = loop_over_rows(rows)
        tracemalloc.start()
        try:
            tg.explain(loss)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(50)  # imports and caches
    assert peak(1000) < 5 * peak(250)
