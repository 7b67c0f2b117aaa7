"""Checkpoints that an earlier release wrote resume to the correct result."""

import shutil
import sys
from pathlib import Path

import pytest

import hubwire as hw

STORED_DIRECTORY = Path(__file__).parent / "stored"
VERTEX_COUNT = 200

pytestmark = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="the stored checkpoints identify Python 3.11 bytecode"
)


def load_program(class_name):
    """Executes the source as a notebook does, so that the checkpoint key has no file path."""
    namespace = {"__name__": "__main__"}
    exec((STORED_DIRECTORY / "programs.py").read_text(), namespace)
    return namespace[class_name]()


def build_path_graph():
    names = [f"v{index}" for index in range(VERTEX_COUNT)]
    weights = [index + 0.5 for index in range(VERTEX_COUNT - 1)]
    return hw.from_arrow({"source": names[:-1], "target": names[1:], "weight": weights})


def resume_program(name, class_name, tmp_path, ranks):
    checkpoint = shutil.copytree(STORED_DIRECTORY / name, tmp_path / name)
    options = {"checkpoint": checkpoint, "compile": True, "ranks": ranks}
    result = hw.pregelX(build_path_graph(), load_program(class_name), 1000, **options)
    assert result.stats["resumed"]
    assert result.iterations == 300
    return result


@pytest.mark.parametrize("ranks", [1, 3])
def test_stored_compiled_checkpoint_resumes(tmp_path, ranks):
    result = resume_program("compiled-1", "CompiledRoutes", tmp_path, ranks)
    assert result.compiled
    expected = {f"v{i}": (i * i / 2, f"v{i - 1}" if i else "start") for i in range(VERTEX_COUNT)}
    assert result.to_dict() == expected


@pytest.mark.parametrize("ranks", [1, 3])
def test_stored_interpreted_checkpoint_resumes(tmp_path, ranks):
    routes = resume_program("interpreted-1", "InterpretedRoutes", tmp_path, ranks).to_dict()
    assert routes.pop("v0") == (0.0, "start")
    actual = {name: (route.distance, route.predecessor.weight) for name, route in routes.items()}
    assert actual == {f"v{i}": (i * i / 2, i - 0.5) for i in range(1, VERTEX_COUNT)}
