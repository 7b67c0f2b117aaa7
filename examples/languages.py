"""The languages spoken in each person's circle of friends. Strings and sets run interpreted."""

from typing import Any

import hubwire as hw

Spoken = frozenset[str]


class Languages(hw.PregelX):
    def init_vertex(self, id: str, out_degree: int, record: Any) -> str:
        return str(record.language)

    def empty_message(self) -> Spoken:
        return frozenset()

    def merge_messages(self, a: Spoken, b: Spoken) -> Spoken:
        return a | b

    def vertex_compute(self, value: str, message: Spoken, iteration: int) -> tuple[str, bool]:
        known = "+".join(sorted(message.union(value.split("+"))))
        return known, iteration == 1 or known != value

    def emit_message(self, source: str, target: str, value: str, edge: Any) -> tuple[bool, Spoken]:
        return edge.relation == "friend", frozenset(value.split("+"))


if __name__ == "__main__":
    people = {"name": ["Ana", "Bo", "Chen", "Dee"], "language": ["es", "sv", "zh", "en"]}
    ties = {
        "source": ["Ana", "Bo", "Chen"],
        "target": ["Bo", "Chen", "Dee"],
        "relation": ["friend", "friend", "colleague"],
    }
    graph = hw.from_arrow(ties, vertices=people, directed=False)
    print(hw.pregelX(graph, Languages()).to_dict())
