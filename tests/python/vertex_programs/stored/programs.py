"""The programs whose checkpoints release 0.1.0 wrote to this directory, on two ranks.

A checkpoint is tied to its program's bytecode and module, so the code below must not change.
"""

import math
import os
from typing import NamedTuple

import hubwire as hw


class Route(NamedTuple):
    distance: float
    predecessor: object


class CompiledRoutes(hw.PregelX):
    def init_vertex(self, id, out_degree, record):
        return Route(0.0, "start") if id == "v0" else Route(math.inf, None)

    def empty_message(self):
        return Route(math.inf, None)

    def merge_messages(self, a, b):
        return b if b.distance < a.distance else a

    def vertex_compute(self, value, message, iteration):
        if message.distance < value.distance:
            return message, True
        return value, value.distance == 0 and iteration < 300

    def emit_message(self, source, target, value, edge):
        return True, Route(value.distance + edge.weight, source)


class InterpretedRoutes(CompiledRoutes):
    """Its pickled state refers to a class of the program and to edge records."""

    def emit_message(self, source, target, value, edge):
        if source == "v20" and os.environ.get("HUBWIRE_TEST_FAILURE"):
            raise OSError("injected failure")
        return True, Route(value.distance + edge.weight, edge)
