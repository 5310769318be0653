"""Time lassopath beside R glmnet, on one thread each, and check its answers against R's."""

import argparse
import dataclasses
import json
import os
import platform
import re
import sys
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lassopath._core import kernels
from lassopath.exceptions import LassopathWarning
from lassopath.r import _bridge
from parity.benchmark import measure, report
from parity.benchmark.contests import CONTESTS, WRONG
from parity.benchmark.peers.pool import Pool
from parity.benchmark.workloads import SUITES

SMALLEST_MEASURED_BYTES = 4e6  # Below this, a ratio of memory shows only fixed costs.
OBJECTIVE_ROUNDING = 1e-8


def run(workload, clock, pool, alone):
    contest = CONTESTS[workload.call](workload)
    clock = "wall" if workload.call == "threads" else clock
    if alone or contest.against is None:
        ours, theirs = measure.Stopwatch(contest.ours, clock), None
        measure.interleave(ours)
        row = report.Row(workload.name, ours.seconds, None, None, workload.target, "not checked")
    else:
        reference = measure.Stopwatch(contest.theirs(), clock)
        theirs = contest.read(reference.result)
        ours = measure.Stopwatch(contest.ours, clock)
        measure.interleave(reference, ours)
        times = ours.seconds, contest.against, reference.seconds
        row = report.Row(workload.name, *times, workload.target, contest.check(ours.result, theirs))
    size = getattr(contest.x, "nbytes", 0)
    if workload.memory_limit and size >= SMALLEST_MEASURED_BYTES:
        peak = measure.peak_bytes(contest.ours)
        row.memory, row.memory_limit = peak and peak / size, workload.memory_limit
    if pool and (challenge := contest.peer_task(ours.result, theirs)):
        row.peers = pool.race(*challenge, fastest=row.their_seconds)
        if contest.against is None:
            row.answer = _judge_by_peers(row.peers)
    return row


def _judge_by_peers(peers):
    excesses = [peer["excess"] for peer in peers.values() if "excess" in peer]
    if not excesses:
        return "not checked"
    if min(excesses) < -OBJECTIVE_ROUNDING:
        return f"{WRONG} (objective higher by {-min(excesses):.1g})"
    return "objective no worse"


def _setting(clock, alone):
    return (
        f"Measured by {clock} time on {platform.system()} {platform.machine()} with "
        f"{os.cpu_count()} cores and {kernels.level} kernels: Python {platform.python_version()}, "
        f"NumPy {np.__version__}, {'no R' if alone else _bridge.versions()}."
    )


def _arguments():
    parser = argparse.ArgumentParser(prog="parity/run benchmark", description=__doc__)
    add = parser.add_argument
    add("--suite", choices=SUITES, default="standard")
    add("--only", default="", metavar="REGEX", help="run the workloads whose name matches")
    add("--list", action="store_true", help="print the workloads' names and stop")
    company = parser.add_mutually_exclusive_group().add_argument
    company("--peers", action="store_true", help="install and time the other packages too")
    company("--alone", action="store_true", help="time lassopath alone, as under a profiler")
    add("--clock", choices=measure.CLOCKS, default="wall", help="cpu suits a busy machine")
    add("--out", type=Path, metavar="FOLDER", help="write SUITE.json, SUITE.md and SUITE.png")
    add("--update", action="store_true", help="keep the other rows that FOLDER already holds")
    arguments = parser.parse_args()
    suite = SUITES[arguments.suite]()
    workloads = [workload for workload in suite if re.search(arguments.only, workload.name)]
    if not workloads:
        parser.error(f"no workload matches {arguments.only!r}; --list prints the names")
    return arguments, workloads


def _write(rows, setting, arguments):
    arguments.out.mkdir(parents=True, exist_ok=True)
    stem = arguments.out / arguments.suite
    if arguments.update and stem.with_suffix(".json").exists():
        earlier = json.loads(stem.with_suffix(".json").read_text())["rows"]
        by_name = {row.name: row for row in [*(report.Row(**row) for row in earlier), *rows]}
        names = (workload.name for workload in SUITES[arguments.suite]())
        rows = [by_name[name] for name in names if name in by_name]
    record = {"setting": setting, "rows": [dataclasses.asdict(row) for row in rows]}
    stem.with_suffix(".json").write_text(json.dumps(record, indent=1) + "\n")
    stem.with_suffix(".md").write_text(report.markdown(rows, setting), encoding="utf-8")
    if any(row.against == "R" for row in rows):
        report.plot(rows, stem.with_suffix(".png"))


def main():
    arguments, workloads = _arguments()
    if arguments.list:
        print(*(workload.name for workload in workloads), sep="\n")
        return 0
    warnings.simplefilter("ignore", LassopathWarning)
    clock, alone, rows = arguments.clock, arguments.alone, []
    setting = _setting(clock, alone)  # This loads R, and so the BLAS to be limited.
    print(setting, report.line(report.HEADINGS), sep="\n")
    with threadpool_limits(1), Pool(clock) as pool:
        for workload in workloads:
            rows.append(run(workload, clock, pool if arguments.peers else None, alone))
            print(report.line(rows[-1].cells()), flush=True)
    print(report.summary(rows))
    if arguments.out:
        _write(rows, setting, arguments)
    return int(any(row.answer.startswith(WRONG) for row in rows))


if __name__ == "__main__":
    sys.exit(main())
