"""The interface of a vertex program. Checkpoint keys contain this module's name."""

from abc import ABC, abstractmethod
from typing import Any

from hubwire._errors import InputError

#: In the order of MessageDirection in C++.
MESSAGE_DIRECTIONS = ("out", "in", "both")


class PregelX(ABC):
    """An iterative computation. Subclass it, and pass an instance to `pregelX`.

    Iterations count from 1, and every vertex is active in the first. A vertex runs if it is active
    or received a message: it merges its messages into the empty one, computes, and if it is now
    active emits along its edges. Methods must not mutate the values or messages passed to them.

    These methods are optional:

    - `aggregate_value(value)` and `merge_aggregates(a, b)` reduce the values of all vertices after
      each iteration. `vertex_compute` then takes the result as a last argument, `aggregate`, which
      in iteration 1 is over the initial values.
    - `should_stop(aggregate, iteration)` is called after each iteration, and ends the run as
      converged by returning true.
    """

    #: The edges along which a vertex emits: "out", "in" or "both".
    message_direction: str = "out"

    @abstractmethod
    def init_vertex(self, id: Any, out_degree: int, record: Any, /) -> Any:
        """The vertex's initial value. `record` has the vertex table's columns as attributes."""

    @abstractmethod
    def empty_message(self) -> Any:
        """The merged message of a vertex that received none."""

    @abstractmethod
    def merge_messages(self, a: Any, b: Any, /) -> Any:
        """Merges the message `b` into the accumulator `a`. The order of messages is undefined."""

    @abstractmethod
    def vertex_compute(self, value: Any, message: Any, iteration: int, /) -> tuple[Any, bool]:
        """The new value, and whether the vertex is active."""

    @abstractmethod
    def emit_message(self, source: Any, target: Any, value: Any, edge: Any, /) -> tuple[bool, Any]:
        """Whether `source` sends to `target`, and the message.

        `edge` has `weight`, the edge's other columns, and `is_reversed`, which is true if the edge
        leads from `target` to `source`.
        """


def has_aggregator(program: PregelX) -> bool:
    return callable(getattr(program, "aggregate_value", None))


def has_stop_condition(program: PregelX) -> bool:
    return callable(getattr(program, "should_stop", None))


def validate_program(program: Any) -> None:
    if not isinstance(program, PregelX):
        raise TypeError(f"program must be an instance of a subclass of PregelX, not {program!r}")
    if program.message_direction not in MESSAGE_DIRECTIONS:
        raise InputError(
            f"message_direction must be 'out', 'in' or 'both', not {program.message_direction!r}"
        )
    if has_aggregator(program) != callable(getattr(program, "merge_aggregates", None)):
        raise InputError(
            f"{type(program).__name__} must define both aggregate_value and merge_aggregates,"
            " or neither"
        )
