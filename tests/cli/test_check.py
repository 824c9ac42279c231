import re
import sys
from pathlib import Path

import pytest

import tinygrad_lr as tg
from tinygrad_lr.cli.main import main

SHEET = Path(__file__).parents[2] / "examples" / "exercises.py"
SOLUTIONS = {
    "add": ["g", "g"],
    "multiply": ["g * b", "g * a"],
    "divide": ["g / b", "-g * a / b**2"],
    "exp": ["g * out"],
    "log": ["g / x"],
    "sigmoid": ["g * out * (1 - out)"],
    "relu": ["g * (x > 0)"],
    "mean": ["g * np.ones_like(x) / x.size"],
    "add_bias": ["g", "g.sum(axis=1)"],
    "matmul": ["g @ b.T", "a.T @ g"],
    "softmax": ["out * (g - (g * out).sum(axis=1, keepdims=True))"],
}


@pytest.fixture
def check(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tinygrad-lr", "check", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "200")
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def filled_in(folder, answers):
    formulas = (formula for rules in answers.values() for formula in rules)
    text = re.sub(r": \.\.\.", lambda _: f": {next(formulas)}", SHEET.read_text(encoding="utf-8"))
    (folder / "sheet.py").write_text(text, encoding="utf-8")
    return folder / "sheet.py"


def test_the_suite_covers_every_op_and_loss(check):
    status, output = check()
    assert status == 0
    for name in [*tg.ops.BUILT_IN, "mse_loss", "binary_cross_entropy", "sign' = 0", "= p - y"]:
        assert re.search(rf"{re.escape(name)} +pass", output)


def test_the_suite_fails_on_a_broken_rule(check, monkeypatch):
    monkeypatch.setattr(tg.sigmoid, "rules", (lambda g, out, x: g * out,))
    monkeypatch.setattr(tg.ops, "BUILT_IN", {"sigmoid": tg.sigmoid})
    status, output = check()
    assert status == 1
    assert "the rule of sigmoid for input 0 is wrong" in output
    assert re.search(r"sigmoid' = s\(1 - s\) +fail", output)


def test_the_blank_sheet(check):
    status, output = check(SHEET)
    assert (status, output.splitlines()[-1]) == (0, "11 not attempted")


def test_the_solved_sheet(check, tmp_path):
    status, output = check(filled_in(tmp_path, SOLUTIONS))
    assert (status, output.splitlines()[-1]) == (0, "11 right")


def test_a_sheet_with_slips(check, tmp_path):
    slips = {
        "divide": (["g / b", "g * a / b**2"], "flipped sign"),
        "exp": (["out"], "upstream gradient not used"),
        "mean": (["g * np.ones_like(x)"], "constant factor"),
        "add_bias": (["g", "g"], "broadcast not summed"),
        "matmul": (["g @ b", "a.T @ g"], "missing transpose"),
        "softmax": (["out * (g - (g * out).sum())"], "the rule of softmax"),
    }
    answers = SOLUTIONS | {name: rules for name, (rules, _) in slips.items()} | {"log": ["..."]}
    status, output = check(filled_in(tmp_path, answers))
    assert (status, output.splitlines()[-1]) == (1, "6 wrong, 4 right, 1 not attempted")
    for name, (_, hint) in slips.items():
        assert re.search(rf"{name} +wrong +{hint}", output)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "there is no file"),
        ("x = 1\ndef f(:\n", "line 2: syntax error"),
        ("x = 1\n1 / 0\n", "line 2: running the file raised ZeroDivisionError"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("from tinygrad_lr import sigmoid", "defines no Op"),
    ],
)
def test_a_file_that_cannot_be_marked(check, tmp_path, source, message):
    if source:
        (tmp_path / "mine.py").write_text(source)
    status, output = check(tmp_path / "mine.py")
    assert status == 2
    assert message in output


def test_a_file_runs_as_a_module_beside_its_neighbours(check, tmp_path):
    (tmp_path / "my_formulas.py").write_text("def double(x): return 2 * x")
    (tmp_path / "mine.py").write_text(
        "import tinygrad_lr as tg, my_formulas\n"
        "ops = [tg.Op('[/bold]', my_formulas.double, lambda g, out, x: 2 * g)]\n"
        "assert __name__ != '__main__'\n"
    )
    status, output = check(tmp_path / "mine.py")
    assert status == 0
    assert re.search(r"\[/bold\] +right", output)
