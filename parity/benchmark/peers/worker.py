"""Serves one package: reads pickled requests from standard input, and writes pickled results.

Each request runs in a forked child, which a timer may end without losing what the parent has
imported and compiled.
"""

import importlib
import os
import pickle
import signal
import sys
import traceback
import warnings
from dataclasses import replace

import numpy as np

from parity.benchmark.measure import Stopwatch, interleave
from parity.benchmark.peers.adapters import PEERS

ROUNDING = 1e-9  # Objectives this close count as equal.


def solve(peer, task, tolerance):
    """The path, and with folds also each fold's path and its held-out predictions."""
    if task.folds is not None:
        for fold in np.unique(task.folds):
            _, beta = peer.solve(task.rows(task.folds != fold), tolerance)
            held_out = task.x[task.folds == fold]
            for output in beta:
                held_out @ output
    return peer.solve(replace(task), tolerance)  # The copy has no cached means and scales.


def trial(peer, task, objective, limit, clock):
    """The time at the loosest tolerance that reaches `objective`; for groups, at the default."""
    for tolerance in peer.tolerances if task.groups is None else [peer.group_tolerance]:
        signal.setitimer(signal.ITIMER_REAL, limit)
        stopwatch = Stopwatch(lambda tolerance=tolerance: solve(peer, task, tolerance), clock)
        signal.setitimer(signal.ITIMER_REAL, 0)
        if stopwatch.result[1].shape[-1] < len(task.lambdas):
            return {"failure": "stopped early"}
        excess = task.objective(*stopwatch.result) / objective - 1
        if excess <= ROUNDING or task.groups is not None:
            interleave(stopwatch)
            return {"seconds": stopwatch.seconds, "tolerance": tolerance, "excess": excess}
    return {"failure": "less accurate"}


def serve(peer):
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # What the packages print is no reply.
    importlib.import_module(peer.module)
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        task, objective, limit, clock = pickle.load(sys.stdin.buffer)
        if peer.needs_warm_up:
            peer.solve(replace(task, lambdas=task.lambdas[:3]), peer.group_tolerance)
        if os.fork() == 0:
            try:
                pickle.dump(trial(peer, task, objective, limit, clock), replies)
                os._exit(0)
            except Exception:  # The other packages can still be timed.
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status:
            is_slow = status == -signal.SIGALRM
            pickle.dump({"failure": f"over {limit:.2g} s" if is_slow else "failed"}, replies)


if __name__ == "__main__":
    serve(PEERS[sys.argv[1]])
