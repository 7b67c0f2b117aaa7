"""The package's modules import each other without a cycle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "python" / "hubwire"


def get_module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def find_imports(path, modules):
    """Includes imports inside functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_package_has_no_import_cycle():
    modules = {
        get_module_name(path): path
        for path in PACKAGE.rglob("*.py*")
        if "__pycache__" not in path.parts
    }
    graph = {
        name: set(find_imports(path, modules)) & modules.keys() for name, path in modules.items()
    }
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("hubwire._pregel") < order.index("hubwire")
