"""A race's results as Markdown, JSON and a plot."""

import dataclasses
import json
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from bench.race import CaseResult, EngineRecord

_LEGEND = (
    "Milliseconds (for `pagerank`, of one iteration): the median of the trials, then their range. "
    "The speed-up is over the fastest peer, trial by trial. "
    "Q is the median modularity. A dagger marks a peer whose answer could not be compared."
)


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]&])", r"\\\1", " ".join(text.split()))


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _format_with_range(values: Sequence[float], unit: str = "") -> str:
    median = _format_number(statistics.median(values)) + unit
    if len(values) == 1:
        return median
    return f"{median} ({_format_number(min(values))}-{_format_number(max(values))})"


def _format_entry(record: EngineRecord | None, is_peer: bool) -> str:
    if record is None:
        return ""
    if record.error:
        return "**failed**"
    if not record.seconds:
        return "timeout"
    return "".join(
        [
            _format_with_range([1000 * seconds for seconds in record.seconds]),
            f", {record.peak_bytes / 1e6:,.0f} MB" if record.peak_bytes else "",
            f", Q {statistics.median(record.modularities):.4f}" if record.modularities else "",
            ", then timeout" if record.timed_out else "",
            " †" if is_peer and not record.checked else "",
        ]
    )


def format_markdown(results: Sequence[CaseResult]) -> str:
    peers = sorted({name for result in results for name in result.peers}, key=str.lower)
    header = ["Graph", "Kernel", "Shape", "hubwire", *peers, "Speed-up"]
    rows, errors = [header, ["---"] * 3 + ["--:"] * (len(header) - 3)], []
    for result in results:
        case = [_escape_markdown(result.graph), result.kernel, result.shape]
        entries = [_format_entry(result.peers.get(name), is_peer=True) for name in peers]
        speedup = (
            _format_with_range(result.compute_speedups(), "x") if result.compute_speedups() else ""
        )
        rows.append([*case, _format_entry(result.ours, is_peer=False), *entries, speedup])
        for name, record in {"hubwire": result.ours, **result.peers}.items():
            if record.error:
                errors.append(f"- {' '.join(case)}, {name}: {_escape_markdown(record.error)}")
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join(filter(None, [table, _LEGEND, "\n".join(errors)])) + "\n"


def _draw_plot(results: Sequence[CaseResult], path: Path) -> None:
    from matplotlib.figure import Figure  # Slow to import, and only a race needs it.

    figure = Figure(figsize=(9, 1.2 + 0.26 * len(results)), layout="constrained")
    axes = figure.subplots()
    for row, result in enumerate(results):
        speedups = result.compute_speedups()
        median = statistics.median(speedups)
        axes.barh(row, median - 1, left=1, color="#2b7bba" if median >= 1 else "#c8452f")
        axes.plot([min(speedups), max(speedups)], [row, row], color="black", linewidth=1)
        label = f"  {_format_number(median)}x {result.find_fastest_peer()}"
        axes.text(max(*speedups, 1), row, label, va="center", size=8)
    labels = [f"{result.graph} {result.kernel} {result.shape}" for result in results]
    axes.set_yticks(range(len(results)), labels, size=8, parse_math=False)
    axes.set_ylim(len(results) - 0.4, -0.6)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    low, high = axes.get_xlim()
    axes.set_xlim(low, high * (high / low) ** 0.25)
    axes.axvline(1, color="black", linewidth=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("hubwire's speed-up over the fastest peer: median and range")
    figure.savefig(path, dpi=120)


def write_tables(results: Sequence[CaseResult], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "race.md").write_text(format_markdown(results))
    rows = [
        dataclasses.asdict(result)
        | {"fastest_peer": result.find_fastest_peer(), "speedups": result.compute_speedups()}
        for result in results
    ]
    (directory / "race.json").write_text(json.dumps(rows, indent=1) + "\n")


def write_plot(results: Sequence[CaseResult], directory: Path) -> None:
    path = directory / "race.png"
    path.unlink(missing_ok=True)
    if compared := [result for result in results if result.compute_speedups()]:
        _draw_plot(compared, path)


def read_results(directory: Path) -> list[CaseResult]:
    if not (directory / "race.json").exists():
        return []
    return [
        CaseResult(
            row["graph"],
            row["kernel"],
            row["shape"],
            EngineRecord(**row["ours"]),
            {name: EngineRecord(**record) for name, record in row["peers"].items()},
        )
        for row in json.loads((directory / "race.json").read_text())
    ]
