"""Renders Graph's algorithm methods from the engine's AlgorithmSpecs.

The build runs this file as a script, `_signatures.py EXECUTABLE STUB`, to write the type stub. It
must therefore import only the standard library.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

_OPTION_ANNOTATIONS = {"flag": "bool", "count": "int", "real": "float"}
_KEY_DESCRIPTIONS = {
    "vertex": "a row for each vertex",
    "edge": "a row for each edge",
    "pair": "a row for each pair",
    "step": "a row for each step",
    "position": "the rows in order",
}
_STUB_HEADER = '''"""Generated from the engine's AlgorithmSpecs by _signatures.py."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

from typing_extensions import Unpack

from hubwire._ranks.config import RunOptions
from hubwire._results.result import Result

SPECS: dict[str, dict[str, Any]]

class AlgorithmMethods:
    def _run_algorithms(self, names: list[str], arguments: dict[str, Any]) -> Result: ...
'''


class Parameter(NamedTuple):
    name: str
    annotation: str
    help: str
    default: Any = None
    is_positional: bool = False
    is_required: bool = False

    def render(self) -> str:
        if self.is_required:
            return f"{self.name}: {self.annotation}"
        optional = " | None" if self.default is None else ""
        return f"{self.name}: {self.annotation}{optional} = {self.default!r}"


def _describe_option(option: dict[str, Any], explicit_names: set[str]) -> Parameter:
    annotation = _OPTION_ANNOTATIONS.get(option["type"]) or f"Literal{option['choices']}"
    help, default = option["help"], option["default"]
    if option["name"] in explicit_names and default is not None:
        # The engine must be able to tell whether the caller gave it.
        help, default = f"{help} (default: {default})", None
    elif option["type"] == "flag":
        default = bool(default)
    name = option["name"].replace("-", "_")
    return Parameter(name, annotation, help, default, is_required=option["required"])


def list_parameters(spec: dict[str, Any]) -> list[Parameter]:
    parameters = []
    is_plural = spec["row_key"] == "pair"
    for role in ("source", "target"):
        if (use := spec[f"{role}s"]) != "never":
            is_positional = use == "always" or is_plural
            parameters += [
                Parameter(role, "Hashable", f"A {role} vertex", None, is_positional > is_plural),
                Parameter(f"{role}s", "Iterable[Hashable]", f"Several {role}s", None, is_plural),
            ]
    if spec["pairs"] != "never":
        parameters.append(Parameter("pairs", "Iterable[Iterable[Hashable]]", "Pairs of vertices"))
    explicit_names = {
        n for o in spec["options"] if o["excludes"] for n in (o["name"], o["excludes"])
    }
    # With pairs, `top` applies only if it is given.
    explicit_names.add("top")
    parameters += [_describe_option(option, explicit_names) for option in spec["options"]]
    if spec["weights"] in ("if_given", "if_named"):
        by_default = "; by default, if their column was named" * (spec["weights"] == "if_named")
        parameters.append(Parameter("weighted", "bool", f"Use the edge weights{by_default}"))
    if spec["row_key"] not in ("step", "position") and all(p.name != "top" for p in parameters):
        parameters.append(Parameter("top", "int", "Keep only the rows with the largest values"))
    return parameters


def render_method(spec: dict[str, Any], is_stub: bool = False) -> str:
    """The source of one method, indented for a class body."""
    parameters = list_parameters(spec)
    positional = [p.render() for p in parameters if p.is_positional]
    keywords = [p.render() for p in parameters if not p.is_positional]
    declarations = ["self", *positional, *["*"] * bool(keywords), *keywords]
    columns = ", ".join(spec["columns"] or ["value"])
    lines = [f"{spec['summary']}.", "", "Args:"]
    lines += [f"    {parameter.name}: {parameter.help}." for parameter in parameters]
    lines += ["    options: Worker options, and output, stats, report and repeat.", "", "Returns:"]
    lines.append(f"    A Result with {_KEY_DESCRIPTIONS[spec['row_key']]}: {columns}.")
    docstring = "\n        ".join(lines).replace("\\", "\\\\").replace('"', '\\"')
    arguments = "".join(f"{p.name}={p.name}, " for p in parameters)
    body = f"return self._run_algorithms([{spec['name']!r}], dict({arguments}**options))"
    return (
        f"    def {spec['name']}({', '.join(declarations)}, **options: Unpack[RunOptions])"
        f' -> Result:\n        """{docstring}\n        """\n' + f"        {body}\n" * (not is_stub)
    )


def write_stub(executable: str, path: str) -> None:
    specs = json.loads(subprocess.check_output([executable, "algorithms"]))
    methods = [render_method(spec, is_stub=True) for spec in specs]
    Path(path).write_text("\n".join([_STUB_HEADER, *methods]), "utf-8")


if __name__ == "__main__":
    write_stub(*sys.argv[1:])
