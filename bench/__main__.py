"""The command line of ./dev bench."""

import argparse
import itertools
import logging
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench import gate, process, report, scaling
from bench.cases import BenchmarkCase, RunShape, make_case
from bench.engines.base import EngineAdapter
from bench.engines.drivers import CsrDriver, PigoPipeline
from bench.engines.gap import Gap
from bench.engines.gbbs import Gbbs
from bench.engines.gemini import Gemini
from bench.engines.grape import Grape
from bench.engines.hubwire import Hubwire
from bench.engines.libraries import PythonLibrary
from bench.graphs import GENERATED_NAME, open_graph
from bench.kernels import KERNELS
from bench.race import race_case
from bench.regression import RegressionStatus

ROOT = Path(__file__).resolve().parents[1]
MAIN_KERNELS = ("pagerank", "bfs", "sssp", "wcc")
EXIT_STATUS = {
    RegressionStatus.passed: 0,
    RegressionStatus.regressed: 1,
    RegressionStatus.inconclusive: 3,
}

PEERS: dict[str, tuple[Callable[[Path], EngineAdapter], str]] = {
    "gap": (Gap, "the directory of GAP's programs"),
    "gemini": (Gemini, "Gemini's toolkits directory"),
    "grape": (Grape, "libgrape-lite's run_app"),
    "gbbs": (Gbbs, "the directory of GBBS's programs"),
    "pcpm": (partial(CsrDriver, "PCPM", "pagerank"), "a driver for PCPM"),
    "gpop": (partial(CsrDriver, "GPOP", "pagerank"), "a driver for GPOP's PageRank"),
    "pkc": (partial(CsrDriver, "PKC", "kcore"), "a driver for PKC"),
    "gve-leiden": (partial(CsrDriver, "GVE-Leiden", "leiden"), "a driver for GVE-Leiden"),
    "gve-louvain": (partial(CsrDriver, "GVE-Louvain", "louvain"), "a driver for GVE-Louvain"),
    "networkit": (partial(PythonLibrary, "NetworKit"), "a Python with NetworKit and pandas"),
    "igraph": (partial(PythonLibrary, "igraph"), "a Python with igraph and pandas"),
    "rustworkx": (partial(PythonLibrary, "rustworkx"), "a Python with rustworkx and NumPy"),
}


def parse_existing_path(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()  # Resolving would take an interpreter out of its environment.


def parse_positive_integer(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def select_cases(options: argparse.Namespace) -> list[BenchmarkCase]:
    cases = []
    for name, kernel_name in itertools.product(options.graphs, options.kernels):
        kernel = KERNELS[kernel_name]
        needs_direction = kernel.graph_form == "directed"
        suffix = ",directed" if needs_direction and GENERATED_NAME.fullmatch(name) else ""
        graph = open_graph(name + suffix, options.hubwire, options.cache)
        if graph.directed or not needs_direction:
            cases += [make_case(graph, kernel, shape) for shape in options.shapes]
    if not cases:
        raise ValueError(f"--kernels {' '.join(options.kernels)} needs a directed graph")
    return cases


def select_peers(options: argparse.Namespace, case: BenchmarkCase) -> list[EngineAdapter]:
    peers = [
        make_adapter(path)
        for name, (make_adapter, _) in PEERS.items()
        if (path := getattr(options, name.replace("-", "_"))) and name in options.only
    ]
    if case.kernel.scope != "job":
        return peers
    if peers and not options.pigo:
        raise ValueError(f"--kernels {case.kernel.name} needs --pigo, the loader for the peers")
    return [PigoPipeline(options.pigo, peer) for peer in peers]


def run_race(options: argparse.Namespace) -> int:
    hubwire = Hubwire(options.hubwire, shlex.split(options.hubwire_options))
    cases = {case: select_peers(options, case) for case in select_cases(options)}
    if options.convert_only:
        for case, peers in cases.items():
            for engine in (hubwire, *peers):
                if engine.supports_case(case):
                    engine.prepare_input(case)
        return 0
    previous_results = report.read_results(options.output) if options.append else []
    table = {(result.graph, result.kernel, result.shape): result for result in previous_results}
    results = []
    for case, peers in cases.items():
        result = race_case(case, hubwire, peers, options.trials, options.limit)
        results.append(result)
        table[result.graph, result.kernel, result.shape] = result
        report.write_tables(list(table.values()), options.output)
    report.write_plot(list(table.values()), options.output)
    print(report.format_markdown(results), end="")
    return int(any(result.failed for result in results))


def report_status(status: RegressionStatus) -> int:
    print(status.name)
    return EXIT_STATUS[status]


def run_gate(options: argparse.Namespace) -> int:
    cases = select_cases(options)
    if options.estimate:
        return report_status(
            gate.estimate_ratios(options.old, options.hubwire, cases, options.estimate)
        )
    return report_status(
        gate.compare_builds(options.old, options.hubwire, cases, options.tolerance)
    )


def run_counters(options: argparse.Namespace) -> int:
    if options.update:
        gate.update_baseline(
            options.hubwire, options.baseline, options.cache, select_cases(options)
        )
        return 0
    status = gate.check_baseline(options.hubwire, options.baseline, options.cache)
    if status != RegressionStatus.passed:
        print("If this is intended, store it with ./dev bench counters --update")
    return report_status(status)


def run_scaling(options: argparse.Namespace) -> int:
    hubwire = Hubwire(options.hubwire, shlex.split(options.hubwire_options))
    scaling.report_scaling(hubwire, select_cases(options), options.sites)
    return 0


def add_case_options(
    subparser: argparse.ArgumentParser,
    graphs: Sequence[str],
    kernels: Sequence[str],
    shapes: Sequence[str],
) -> None:
    add = subparser.add_argument
    add("--hubwire", type=parse_existing_path, default=str(ROOT / "build/hubwire"), metavar="PATH")
    add(
        "--graphs",
        nargs="+",
        default=graphs,
        metavar="GRAPH",
        help="files or KIND:SCALE[:IDS], optionally ending in ,directed or ,undirected",
    )
    add("--kernels", nargs="+", default=kernels, choices=KERNELS, metavar="K", help="%(choices)s")
    add(
        "--shapes",
        nargs="+",
        type=RunShape.parse,
        default=[RunShape.parse(shape) for shape in shapes],
        metavar="RANKSxTHREADS",
    )
    add("--cache", type=Path, default=ROOT / "build/bench-cache", help="for converted graphs")


def add_race_options(subparser: argparse.ArgumentParser) -> None:
    add = subparser.add_argument
    add_case_options(subparser, ["kronecker:20"], MAIN_KERNELS, ["1x2"])
    for name, (_, description) in PEERS.items():
        add(f"--{name}", type=parse_existing_path, metavar="PATH", help=description)
    add("--pigo", type=parse_existing_path, metavar="PATH", help="a driver for PIGO")
    add("--only", nargs="*", default=PEERS, choices=PEERS, help="race just these of the peers")
    add(
        "--trials",
        type=parse_positive_integer,
        default=3,
        help="runs of each program (%(default)s)",
    )
    add(
        "--limit",
        type=float,
        default=120,
        help="timeout in seconds, loading included (%(default)s)",
    )
    add("--hubwire-options", default="", help="as in --hubwire-options='--mode async'")
    add("--output", type=Path, default=ROOT / "build/race", help="directory for the table and plot")
    add("--append", action="store_true", help="keep the other cases of the table in --output")
    add("--convert-only", action="store_true", help="fill the cache, and race nothing")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        fromfile_prefix_chars="@",
        epilog="@FILE stands for the arguments in FILE, one a line.",
    )
    subparsers = parser.add_subparsers(required=True, metavar="TOOL")

    subparser = subparsers.add_parser("race", help="race hubwire against other engines")
    subparser.set_defaults(run=run_race)
    add_race_options(subparser)

    subparser = subparsers.add_parser(
        "gate", help="test whether this build is slower than an older one"
    )
    subparser.set_defaults(run=run_gate)
    subparser.add_argument("old", type=parse_existing_path, help="the older executable")
    subparser.add_argument(
        "--tolerance", type=float, default=0.05, help="allowed slowdown (%(default)s)"
    )
    subparser.add_argument(
        "--estimate",
        type=parse_positive_integer,
        metavar="PAIRS",
        help="only print the time ratios of this many pairs",
    )
    add_case_options(subparser, ["kronecker:17", "grid:18"], MAIN_KERNELS, ["1x2"])

    subparser = subparsers.add_parser(
        "counters", help="compare the work done with a stored baseline"
    )
    subparser.set_defaults(run=run_counters)
    subparser.add_argument("--baseline", type=Path, default=ROOT / "bench/counters.json")
    subparser.add_argument(
        "--update", action="store_true", help="rewrite it, adding the selected cases"
    )
    add_case_options(subparser, ["kronecker:14,directed", "grid:14"], MAIN_KERNELS, ["1x1", "2x1"])

    subparser = subparsers.add_parser("scaling", help="model many threads and ranks on few cores")
    subparser.set_defaults(run=run_scaling)
    subparser.add_argument("--sites", type=int, default=10, help="call sites to list (%(default)s)")
    subparser.add_argument(
        "--hubwire-options", default="--mode sync", help="for hubwire run (%(default)s)"
    )
    add_case_options(subparser, ["kronecker:20"], MAIN_KERNELS, ["1x64", "2x32"])
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    options.cache = options.cache.resolve()
    try:
        return int(options.run(options))
    except (process.CommandError, OSError, ValueError) as error:
        logging.error("error: %s", error)
        return 2


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    # Unwinding terminates the running program and removes partial files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
