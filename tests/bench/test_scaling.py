"""The scaling model's arithmetic, and its use of the executable."""

import os
from pathlib import Path

from bench.__main__ import ROOT, main
from bench.scaling import SiteCost, format_report, read_rank_costs, summarize_phases


def test_critical_path_sums_the_slowest_rank_of_each_phase():
    profile = [
        [SiteCost("read", "a:1", 1, 8, 2, 1), SiteCost("compute", "b:2", 5, 4, 1, 0)],
        [SiteCost("read", "a:1", 1, 4, 1, 0), SiteCost("compute", "b:2", 5, 12, 3, 2)],
    ]
    total = summarize_phases(profile)["whole job"]
    assert (total.work, total.span, total.serial) == (31, 5, 3)
    baseline = [[SiteCost("read", "a:1", 1, 11, 11, 1), SiteCost("compute", "b:2", 5, 12, 12, 0)]]
    rows = [line.split() for line in format_report(profile, baseline, site_count=1)]
    assert [row[-1] for row in rows[1:4]] == ["2.4", "4.0", "3.0"]
    assert rows[-1] == ["compute", "18000.0", "3000.0", "2000.0", "5", "b:2"]


def test_concurrent_site_is_assumed_to_be_balanced(tmp_path):
    path = tmp_path / "work-span"
    path.write_text(
        "phase\tfile\tline\tkind\tcalls\twork\tspan\tserial\nread\ta\t1\tconcurrent\t1\t8\t4\t0\n"
    )
    assert read_rank_costs(path, thread_count=8) == [SiteCost("read", "a:1 *", 1, 8, 1, 0)]


def test_command_reports_phases_and_call_sites(tmp_path, capsys):
    executable = Path(os.environ.get("HUBWIRE", ROOT / "build" / "hubwire"))
    case = ["--graphs", "uniform:13", "--kernels", "pagerank", "--shapes", "2x8", "--sites", "99"]
    assert main(["scaling", "--hubwire", str(executable), "--cache", str(tmp_path), *case]) == 0
    output = capsys.readouterr().out
    assert "upper bound" in output
    assert "\n  computing " in output
    assert ".cpp:" in output
    [total] = [line.split() for line in output.splitlines() if "whole job" in line]
    work, span, serial = map(float, total[2:5])
    assert 0 < span + serial <= work
