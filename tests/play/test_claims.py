"""Each claim's two runs show what its text says."""

import numpy as np
import pytest

from tests.play.setups import CATALOGUE, ask, claim_setup, history_of, losses_of, view_of


def ends_of(name):
    """For each side: its setup, its history, and the view at its last step."""
    steps = CATALOGUE["claims"][name]["steps"]
    for side in (0, 1):
        setup = claim_setup(name, side)
        yield setup, history_of(setup, steps), view_of(setup, steps)


@pytest.mark.parametrize("name", CATALOGUE["claims"])
def test_the_sides_differ_in_one_setting(name):
    first, second = claim_setup(name, 0), claim_setup(name, 1)
    assert sum(first[key] != second[key] for key in first) == 1


def test_sign_never_moves():
    (setup, history, stuck), (_, _, learnt) = ends_of("sign")
    assert all(state["weights"] == setup["start"] for state in history)
    assert stuck["right"] != learnt["right"] == "4 of 4"
    assert stuck["findings"][0].startswith("Zero gradient at p = sign(z)")


def test_squared_error_stalls_when_confidently_wrong_and_cross_entropy_does_not():
    (_, history, stalled), (_, _, learnt) = ends_of("stall")
    assert (stalled["right"], stalled["confidence"]) == ("0 of 4", "100%")
    assert 0 < history[0]["loss"] - history[-1]["loss"] < 0.001
    assert stalled["findings"][0].startswith("Saturated sigmoid")
    assert (learnt["right"], learnt["findings"]) == ("4 of 4", [])


def test_too_large_a_rate_diverges():
    (setup, wild, blown_up), (_, calm, settled) = ends_of("diverge")
    assert "diverged" in ask("run", setup=setup, step=0, count=60)["diverged"]
    assert np.all(np.diff([state["loss"] for state in wild]) > 0)
    w1 = np.array([state["weights"][0] for state in wild])
    assert np.all(w1[1:] * w1[:-1] < 0)  # each step lands on the other side
    assert np.all(np.diff([state["loss"] for state in calm]) <= 1e-15)
    assert blown_up["findings"]
    assert not settled["findings"]

    bouncing = losses_of(setup | {"decay": 0}, 300)
    assert max(bouncing) < 10
    assert np.any(np.diff(bouncing[-20:]) > 0)


def test_weight_decay_lowers_confidence():
    (_, small, doubting), (_, large, sure) = ends_of("decay")
    assert (doubting["confidence"], sure["confidence"]) == ("75%", "96%")
    assert (doubting["right"], sure["right"]) == ("321 of 342", "334 of 342")
    assert np.all(np.abs(small[-1]["weights"]) < np.abs(large[-1]["weights"]) / 2)


def test_xor_needs_a_hidden_layer():
    (_, history, line), (_, _, bent) = ends_of("xor")
    assert history[-1]["loss"] == pytest.approx(np.log(2))
    assert line["confidence"] == "50%"
    assert (bent["right"], bent["findings"]) == ("4 of 4", [])
