"""HITS, with messages in both directions, a global aggregate and a stop condition."""

from typing import Any, NamedTuple

import hubwire as hw


class Scores(NamedTuple):
    hub: float
    authority: float
    #: The distance from the previous scores.
    change: float = 0.0


class Hits(hw.PregelX):
    message_direction = "both"

    def __init__(self, tolerance: float = 1e-9) -> None:
        self.tolerance = tolerance

    def init_vertex(self, id: Any, out_degree: int, record: Any) -> Scores:
        return Scores(1.0, 1.0)

    def empty_message(self) -> Scores:
        return Scores(0.0, 0.0)

    def merge_messages(self, a: Scores, b: Scores) -> Scores:
        return Scores(a.hub + b.hub, a.authority + b.authority, a.change + b.change)

    def aggregate_value(self, value: Scores) -> Scores:
        return value

    merge_aggregates = merge_messages

    def vertex_compute(
        self, value: Scores, message: Scores, iteration: int, aggregate: Any = None
    ) -> tuple[Scores, bool]:
        if iteration == 1:
            return value, True
        # Dividing by the senders' totals keeps the scores bounded.
        hub, authority = message.hub / aggregate.authority, message.authority / aggregate.hub
        return Scores(hub, authority, abs(hub - value.hub) + abs(authority - value.authority)), True

    def emit_message(
        self, source: Any, target: Any, value: Scores, edge: Any
    ) -> tuple[bool, Scores]:
        if edge.is_reversed:
            return True, Scores(hub=value.authority * edge.weight, authority=0.0)
        return True, Scores(hub=0.0, authority=value.hub * edge.weight)

    def should_stop(self, aggregate: Scores, iteration: int) -> bool:
        return iteration > 1 and aggregate.change < self.tolerance


if __name__ == "__main__":
    links = {"source": ["a", "a", "b", "c", "c"], "target": ["b", "c", "c", "a", "c"]}
    result = hw.pregelX(hw.from_arrow(links), Hits())
    print("highest authority:", result.top(1, by="authority")[0][0])
