import pytest

from tests.cli.running import run
from tinygrad_lr.cli import main


def test_a_missing_option_gets_a_message(capsys, tmp_path):
    (tmp_path / "table.csv").write_text("x,y\n1,0\n")
    assert "target" in run(capsys, "fit", tmp_path / "table.csv", status=2).err


def test_on_windows_a_formula_is_not_expanded_as_a_file_pattern(monkeypatch):
    def app(**options):
        assert options["windows_expand_args"] is False
        raise SystemExit(0)

    monkeypatch.setattr(main, "app", app)
    with pytest.raises(SystemExit):
        main.main()


def test_a_missing_file_is_named_in_plain_words(capsys):
    printed = run(capsys, "fit", "absent.csv", "--target", "y", status=2)
    assert printed.err == "Error: absent.csv: No such file or directory\n"
