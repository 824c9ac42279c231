"""Turning DOT into a picture, with or without Graphviz installed on the system."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import graphviz

from tinygrad_lr.files import StrPath, write_atomically

FORMATS = ("svg", "png", "pdf", "dot", "gv")

# pygraphviz's wheels carry Graphviz. A process of its own keeps its font warnings off our stderr.
_BUNDLED = (
    "import sys, pygraphviz;"
    "graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode());"
    "sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog='dot', args=sys.argv[2]))"
)
_INSTALL = {"darwin": "brew install graphviz", "win32": "winget install graphviz"}


class NoRenderer(OSError):
    """Neither `dot` nor pygraphviz could draw the graph."""


def render(source: str, kind: str) -> bytes:
    """The DOT `source` as a file of the given kind."""
    if kind in ("dot", "gv"):
        return source.encode()
    resolution = "-Gdpi=144" if kind == "png" else "-Gdpi=72"
    commands = [[sys.executable, "-P", "-c", _BUNDLED, kind, resolution]]
    if dot := shutil.which("dot"):
        commands.insert(0, [dot, f"-T{kind}", resolution])
    for command in commands:
        run = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
        if run.returncode == 0:
            return run.stdout
    reason = "".join(run.stderr.decode(errors="replace").strip().splitlines()[-1:])
    raise NoRenderer(
        f"Graphviz could not be run ({reason}). Install it with "
        f"`{_INSTALL.get(sys.platform, 'sudo apt install graphviz')}`, or write a .dot file, "
        "which needs no renderer"
    )


class Drawing(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` whose usual ways of showing itself need no `dot` program."""

    def write(self, path: StrPath) -> None:
        """Write SVG, PNG, PDF or DOT, as the file's extension says."""
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind not in FORMATS:
            raise ValueError(f"cannot draw to {str(path)!r}: name a .svg, .png, .pdf or .dot file")
        write_atomically(path, render(self.source, kind))

    def pipe(self, format: str | None = None, *, encoding: str | None = None, **_: Any) -> Any:
        picture = render(self.source, format or self.format)
        return picture.decode(encoding) if encoding else picture

    def render(
        self, filename: StrPath = "graph", *, format: str | None = None, **options: Any
    ) -> str:
        if shutil.which("dot"):
            return str(super().render(filename, format=format, **options))
        name = f"{filename}.{format or self.format}"
        path = options.get("outfile") or Path(options.get("directory") or "", name)
        self.write(path)
        if options.get("view"):
            graphviz.view(path)
        return str(path)
