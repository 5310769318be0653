"""Time and memory on data that are not in memory: the figures of docs/large-data.md. Needs no R.

python -m parity.large_data {generated,stored,rows,binomial,map} [--rows N] [--folder DIR]
"""

import argparse
import tempfile
import threading
import time
import timeit
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait
from threadpoolctl import threadpool_limits

import lassopath as lp

from .benchmark.data import simulate

COLUMNS, CHUNK = 100, 100_000  # 80 MB in a chunk


def coefficients(count):
    j = np.arange(1, count + 1)
    return (-1.0) ** j * np.exp(-j / 10)


def private_bytes(process):
    """Resident memory without the pages of files, which the system can take back. Linux only."""
    memory = process.memory_info()
    return memory.rss - memory.shared


def measure(label, call, workers=()):
    """Print the time of a call, and the peaks of private memory. Return its result and time."""
    processes = [psutil.Process(), *map(psutil.Process, workers)]
    before, peaks, done = private_bytes(processes[0]), np.zeros(len(processes)), threading.Event()

    def sample():
        while not done.wait(0.02):
            np.maximum(peaks, list(map(private_bytes, processes)), out=peaks)

    def cpu():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    threading.Thread(target=sample, daemon=True).start()
    start, used = time.perf_counter(), cpu()
    result = call()
    seconds, used = time.perf_counter() - start, cpu() - used
    done.set()
    line = f"{label}: {seconds:.2f} s (CPU {used:.2f} s), {peaks[0] / 1e6:.0f} MB"
    line += f" (+{max(peaks[0] - before, 0) / 1e6:.0f} MB)"
    print(
        line + (f", workers at most {peaks[1:].max() / 1e6:.0f} MB" if workers else ""), flush=True
    )
    return result, seconds


@contextmanager
def cluster():
    """Start two warmed workers of one thread and 1 GB each, and yield their process ids."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "1GB"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, Client(local):
        x = normals(4 * CHUNK)
        lp.cv_glmnet(x, response(x))
        (x.T @ x).compute()
        yield [worker.pid for worker in local.workers.values()]


def normals(rows, columns=COLUMNS):
    return da.random.default_rng(1).standard_normal((rows, columns), chunks=(CHUNK, columns))


def response(x):
    noise = da.random.default_rng(2).standard_normal(len(x), chunks=CHUNK)
    return x @ coefficients(x.shape[1]) + noise


def against_gram(x, y, workers):
    gram = ours = np.inf
    for _ in range(2):
        gram = min(gram, measure("x.T @ x", (x.T @ x).compute, workers)[1])
        cv, seconds = measure("cv_glmnet", lambda: lp.cv_glmnet(x, y, seed=1), workers)
        ours, passes, error = min(ours, seconds), cv.glmnet_fit.data_passes, cv.cvm.min()
        del cv
    print(f"ratio of the best {ours / gram:.2f}, passes {passes}, mse {error:.4f}")


def generated(rows, _):
    with cluster() as workers:
        x = normals(rows)
        against_gram(x, response(x), workers)


def stored(rows, folder):
    with cluster() as workers:
        for name, array in {"x": normals(rows), "y": response(normals(rows))}.items():
            da.to_npy_stack(folder / name, array)
        x, y = (da.from_npy_stack(folder / name, mmap_mode=None) for name in "xy")
        against_gram(x, y, workers)


def more_rows(rows, _):
    with cluster() as workers:
        for count in (rows // 10, rows):
            x = normals(count)
            measure(f"{count:,} rows", lambda x=x: lp.cv_glmnet(x, response(x), seed=1), workers)


def binomial(rows, _):
    with cluster() as workers:
        x = normals(rows // 50).persist()
        wait(x)
        y, data = response(x).compute() > 0, x.compute()
        fit, _ = measure("glmnet", lambda: lp.glmnet(x, y, "binomial"), workers)
        print(f"passes {fit.data_passes}, lambdas {len(fit.df)}")
        measure("glmnet in memory", lambda: lp.glmnet(data, y, "binomial"))


def write_genotypes(path, shape, order):
    """Write counts of 0, 1 or 2, with allele frequencies from 0.05 to 0.5, and return a y."""
    rng, (n, p), step = np.random.default_rng(1), shape, 10_000
    x = np.lib.format.open_memmap(path, "w+", np.int8, shape, fortran_order=order == "F")
    for first in range(0, p, step):
        limits = rng.integers(13, 129, (step, 1), np.uint8)
        alleles = rng.integers(0, 256, (2, step, n), np.uint8) < limits
        x[:, first : first + step] = alleles.sum(axis=0, dtype=np.int8).T
    x.flush()
    signal = x[:, :: p // 100] @ coefficients(100)
    return signal / signal.std() + rng.normal(size=n) / 3


@threadpool_limits.wrap(1)
def memory_map(_, folder):
    for order in "FC":
        y = write_genotypes(folder / "x.npy", (2000, 500_000), order)
        x = np.load(folder / "x.npy", mmap_mode="r")
        start = time.thread_time()
        fit, _ = measure(f"{order} order", lambda x=x, y=y: lp.glmnet(x, y, n_jobs=1))
        ours = (time.thread_time() - start) / x.size
        measure("predict", lambda x=x, fit=fit: fit.predict(x))
        wide = simulate("gaussian", 200, 20_000, 0.5)
        times = timeit.repeat(
            lambda wide=wide: lp.glmnet(*wide, n_jobs=1), timer=time.thread_time, number=1
        )
        theirs = min(times) / wide[0].size
        print(f"{1e9 * ours:.1f} ns of CPU an entry, against {1e9 * theirs:.1f} in memory")
        print(f"ratio {ours / theirs:.2f}, {len(fit.df)} lambdas, {fit.df[-1]} columns at the end")


if __name__ == "__main__":
    cases = {"generated": generated, "stored": stored, "rows": more_rows}
    cases |= {"binomial": binomial, "map": memory_map}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--folder", help="where to write files, which are then deleted")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as temporary:
        cases[arguments.case](arguments.rows, Path(temporary))
