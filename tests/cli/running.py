"""Running the command line in this process, as its entry point does."""

import sys

import pytest

from tinygrad_lr.cli.main import main


def run(capsys, *arguments, status=0):
    """What the command printed, once it has ended with `status`."""
    capsys.readouterr()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["tinygrad-lr", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
    printed = capsys.readouterr()
    assert ended.value.code == status, printed.err
    return printed
