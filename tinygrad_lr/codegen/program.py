"""From a trace to a Python function, laid out as a person would write it."""

import inspect
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from textwrap import indent
from typing import Any

import numpy as np

from tinygrad_lr.codegen import syntax
from tinygrad_lr.codegen.naming import Identifiers, Labels
from tinygrad_lr.codegen.nodes import Node, evaluate, map_nested, nodes_in
from tinygrad_lr.codegen.syntax import Text
from tinygrad_lr.codegen.vocabulary import OPERATORS
from tinygrad_lr.engine.trees import flatten
from tinygrad_lr.engine.values import Array

LONGEST_INLINE = 44  # characters; a longer expression gets a line of its own
_BUILT_INS = ("np", "abs", "slice", "range", "ValueError")
_HELPER_RESULTS = {"log_probabilities": "log_p", "one_hot": "is_label"}


@dataclass
class Program:
    """Generated code, and the arrays that it reads as globals."""

    name: str
    code: str
    constants: dict[str, Array]

    @cached_property
    def source(self) -> str:
        """A whole file. Written on demand, since captured data can make it long."""
        arrays = [f"\n{name} = {syntax.long_constant(x)}\n" for name, x in self.constants.items()]
        return f"import numpy as np\n{''.join(arrays)}\n\n{self.code}"

    @cached_property
    def function(self) -> Callable[..., Any]:
        namespace: dict[str, Any] = {"np": np, **self.constants}
        exec(compile(self.code, f"<jit {self.name}>", "exec"), namespace)
        function: Callable[..., Any] = namespace[self.name]
        return function


class Writer:
    """Writes the program for one trace. `captured` names arrays that it read from outside."""

    def __init__(self, labels: Labels, outputs: Any, captured: list[tuple[str, Array]]) -> None:
        self._labels, self._captured = labels, captured
        self._outputs = _unshared(outputs)
        self._results = {x.args[0] if x.serial < 0 else x for x in nodes_in(self._outputs)}
        self._uses = _count_uses(self._results, labels.trace.nodes)
        self._gradients = labels.gradients()
        self._names = Identifiers(_BUILT_INS)
        self._texts: dict[Node, Text] = {}  # of nodes that are written where they are used
        self._variables: dict[Node, str] = {}
        self._constants: dict[str, Array] = {}
        # A gradient that is used twice gets a variable, d_z, and the reader should see z too.
        for gradient, (value, *_) in self._gradients.items():
            if self._uses[gradient] > 1:
                labels.chosen.setdefault(value, self._preferred_name(value))

    def write(self, name: str, parameters: list[tuple[str, Any]]) -> Program:
        """`parameters` pairs each name with its input nodes, in their containers."""
        nodes = [node for node in self._labels.trace.nodes if node in self._uses]
        helpers = {node.call: node.function for node in nodes if node.is_helper}
        for helper in helpers:
            self._names.new(helper)
        parameters = [(self._names.new(preferred), item) for preferred, item in parameters]

        body = self._unpack(parameters) + self._statements(nodes) + self._aliases()
        returned = self._write(self._outputs).text
        is_tuple = type(self._outputs) is tuple and len(self._outputs) > 1
        body.append(f"return {returned[1:-1] if is_tuple else returned}")
        name = Identifiers([*_BUILT_INS, *helpers, *self._constants]).new(name)
        header = f"def {name}({', '.join(parameter for parameter, _ in parameters)}):\n"
        function = header + indent("\n".join(body), "    ")
        code = "\n\n\n".join([*map(_helper_source, helpers.values()), function])
        return Program(name, code + "\n", self._constants)

    def _unpack(self, parameters: list[tuple[str, Any]]) -> list[str]:
        lines = []
        for name, tree in parameters:
            for path, item in flatten(tree).items():
                if not isinstance(item, Node):
                    continue
                if not path:
                    self._labels.chosen[item] = self._variables[item] = name
                    continue
                hint = name
                for key in path:
                    hint = key if isinstance(key, str) else f"{hint}_{key}"
                self._labels.chosen.setdefault(item, hint)
                if item in self._uses:
                    keys = "".join(f"[{self._write(key).text}]" for key in path)
                    lines.append(f"{self._variable(item)} = {name}{keys}")
        return lines + [""] * bool(lines)

    def _statements(self, nodes: list[Node]) -> list[str]:
        lines: list[str] = []
        section = ""
        last_backward = max((node.serial for node in self._labels.backward), default=np.inf)
        for node in nodes:
            if line := self._statement(node):
                if node in self._labels.backward:
                    heading = "# Backward"
                else:
                    heading = "# Forward" if node.serial < last_backward else "# Results"
                if heading != section:
                    lines += ["", heading] if lines else [heading]
                    section = heading
                lines.append(line)
        return lines

    def _statement(self, node: Node) -> str | None:
        """The line that computes `node`, or None if it needs none or goes inside a later line."""
        if node.call == "input":
            return None
        if node.call == "constant":
            if short := syntax.short_constant(node):
                self._texts[node] = short
            else:
                names = (name for name, x in self._captured if _is_copy(node.value, x))
                self._labels.chosen.setdefault(node, next(names, "constant"))
                self._constants[self._variable(node)] = node.value
            return None
        text = syntax.expression(node, self._write)
        if node.value is None:  # a check, which raises or does nothing
            return text.text
        if (number := _converted_input(node)) and self._uses[number] == 1:
            self._labels.chosen[node] = self._variables[node] = self._variable(number)
        is_named = self._gradient_of(node, node) in self._labels.chosen or node in self._results
        is_trivial = node.call == ".T" and node.args[0] not in self._texts
        used_once = self._uses[node] == 1 and len(text.text) <= LONGEST_INLINE
        if not is_named and (is_trivial or used_once):
            self._texts[node] = text
            return None
        return f"{self._variable(node)} = {text.text}"

    def _aliases(self) -> list[str]:
        """`d_b = d_z`, where a sum hands its gradient on to an argument unchanged."""
        lines = []
        for gradient, values in self._gradients.items():
            argument = values[-1]
            is_argument = argument.call == "input" or _converted_input(argument)
            if (
                gradient in self._results
                and is_argument
                and argument != self._gradient_of(gradient)
            ):
                shared = self._variable(gradient)
                self._variables[gradient] = self._names.new(f"d_{self._preferred_name(argument)}")
                lines.append(f"{self._variables[gradient]} = {shared}")
        return lines

    def _gradient_of(self, node: Node, default: Node | None = None) -> Node | None:
        values = self._gradients.get(node, [])
        named = (value for value in values if value in self._labels.chosen)
        return next(named, values[0] if values else default)

    def _variable(self, node: Node) -> str:
        if node not in self._variables:
            value = self._gradient_of(node)
            preferred = f"d_{self._preferred_name(value)}" if value else self._preferred_name(node)
            self._variables[node] = self._names.new(preferred)
        return self._variables[node]

    def _preferred_name(self, node: Node) -> str:
        for names in (self._variables, self._labels.chosen, self._labels.fallback):
            if node in names:
                return names[node]
        match node:
            case Node(call="+" | "-", args=[Node(call="input") as old, _]) if node in self._results:
                return f"new_{self._preferred_name(old)}"
        if number := _converted_input(node):
            return self._preferred_name(number)
        return "result" if node in self._results else _HELPER_RESULTS.get(node.call, "t")

    def _write(self, item: Any) -> Text:
        if not isinstance(item, Node):
            return syntax.literal(item, self._write)
        if item.serial < 0:  # the copy of an output
            return syntax.expression(item, self._write)
        return self._texts.get(item) or Text(self._variable(item))


def _converted_input(node: Node) -> Node | None:
    """The argument, if `node` only makes a NumPy float of it."""
    is_conversion = node.call == "np.float64" and node.args[0].call == "input"
    return node.args[0] if is_conversion else None


def _is_copy(a: Array, b: Array) -> bool:
    return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")


def _count_uses(results: set[Node], nodes: list[Node]) -> Counter[Node]:
    """How often each node is needed by the results or by a check. Dead work is left out."""
    uses = Counter(node for node in nodes if node in results or node.value is None)
    for node in reversed(nodes):
        if node in uses:
            uses.update(node.operands)
    return uses


def _unshared(outputs: Any) -> Any:
    """Copy each output that would share memory with an argument, a constant or another output."""
    owners: set[Node] = set()

    def protect(node: Node) -> Node:
        if not isinstance(node.value, np.ndarray):
            return node
        owner = node
        while owner.operands and not _makes_new_array(owner):
            owner = owner.operands[0]
        if owner.call == "constant" and syntax.short_constant(owner):
            is_shared = owner is not node  # it is made afresh wherever it is written
        else:
            is_shared = owner in owners or owner.call in ("input", "constant")
        owners.add(owner)
        needs_copy = is_shared or not node.value.flags.writeable
        return evaluate(".copy", np.copy, node) if needs_copy else node

    return map_nested(protect, outputs, Node)


def _makes_new_array(node: Node) -> bool:
    always = ("negate", "abs", ".sum", "np.where", "np.stack", "np.concatenate", *OPERATORS)
    return node.call in always or node.is_helper or isinstance(node.function, np.ufunc)


@cache
def _helper_source(helper: Callable[..., Any]) -> str:
    """A `pure_numpy` function's own source, without its decorator and annotations."""
    _, header, body = inspect.getsource(helper).split("\n", 2)
    return re.sub(r"(: | -> )\w+", "", header).replace(" = ", "=") + "\n" + body.rstrip()
