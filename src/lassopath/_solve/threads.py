"""Running tasks on threads, with BLAS held to its share."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, Self, TypeVar

from .._core.runtime import Stop

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = Lock()
_limits: list[Any] = []  # one entry for each caller inside `blas_threads`


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Limit BLAS for the whole process. Among callers that overlap, the first sets the limit."""
    with _lock:
        if _limits:
            _limits.append(_limits[0])
        else:
            present = min((pool.num_threads for pool in _blas().lib_controllers), default=1)
            _limits.append(_blas().limit(limits=count) if count < present else None)
    try:
        yield
    finally:
        with _lock:
            if (limit := _limits.pop()) is not None and not _limits:
                limit.restore_original_limits()


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Threads:
    """The threads of one call. None of them outlives `map`."""

    def __init__(self, n_jobs: int | None) -> None:
        self._count = n_jobs
        self.stop = Stop()

    @property
    def count(self) -> int:
        return self._count or available_cores()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.requested = True

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Start the items in order. An error or Ctrl-C stops them all."""
        items = list(items)
        if len(items) < 2 or self.count == 1:
            return [function(item) for item in items]
        with blas_threads(1), ThreadPoolExecutor(min(self.count, len(items))) as pool:
            try:
                futures = [pool.submit(function, item) for item in items]
                while True:  # an endless wait would hide Ctrl-C on Windows
                    done, pending = wait(futures, 0.2, FIRST_EXCEPTION)
                    for future in futures:
                        if future in done and (error := future.exception()):
                            raise error
                    if not pending:
                        return [future.result() for future in futures]
            except BaseException:
                self.stop.requested = True
                pool.shutdown(cancel_futures=True)
                raise
