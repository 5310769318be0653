"""What is timed.

`standard` has a target for each row, `varied` holds inputs and calls of other kinds, and `large`
has ten times the rows or columns of `standard`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lassopath import families
from parity.benchmark import data

FLOOR = 2  # Every workload is to run this many times faster than the fastest other package.


@dataclass(frozen=True)
class Workload:
    """`call` names one of `contests.CONTESTS`, and `convert` changes how we are handed x."""

    name: str
    load: Callable
    family: object
    call: str = "path"
    target: float = FLOOR
    memory_limit: float | None = None  # beyond the input and the result, in sizes of x
    options: dict = field(default_factory=dict)
    convert: Callable | None = None


def simulated(label, kind, n, p, *design_arguments, **settings):
    """A workload on `data.simulate`. Settings that are not the simulation's are the workload's."""
    shape = {key: settings.pop(key) for key in ("design", "signal", "outputs") if key in settings}
    load = partial(data.simulate, kind, n, p, *design_arguments, **shape)
    family = families.Gamma("log") if kind == "gamma" else kind.split()[-1]
    if settings.get("call", "path") in ("path", "cv", "precise", "groups"):
        is_sparse = shape.get("design") in (data.scattered, data.word_counts)
        settings.setdefault("memory_limit", None if is_sparse else 1.3)
    name = " ".join(filter(None, [kind, label, f"{n}x{p}"]))
    return Workload(name, load, family, **settings)


def standard():
    row, cv = simulated, partial(simulated, call="cv")
    scattered = {"design": data.scattered, "signal": data.first_500}
    grouped = {"outputs": 4, "options": {"type_multinomial": "grouped"}}
    yield row("tall", "gaussian", 50000, 200, 0.5, target=12, memory_limit=0.3)
    yield row("middle", "gaussian", 5000, 1000, 0.5, target=4)
    yield row("wide", "gaussian", 200, 20000, 0.5, target=6, memory_limit=0.3)
    yield row("small", "gaussian", 100, 20, target=4)
    yield cv("CV small", "gaussian", 100, 20, target=10)
    yield cv("CV tall", "gaussian", 50000, 200, 0.5, target=50, memory_limit=0.3)
    yield cv("CV wide", "gaussian", 200, 10000, 0.5, target=6, memory_limit=0.3)
    yield row("CV two threads", "gaussian", 200, 10000, 0.5, call="threads", target=1.7)
    yield row("tall", "binomial", 20000, 200, 0.5, target=3.5)
    yield row("middle", "binomial", 1000, 3000, 0.2, target=4)
    yield row("wide", "binomial", 200, 20000, 0.5, target=6)
    yield cv("CV wide", "binomial", 200, 20000, 0.5, target=6)
    yield row("tall", "poisson", 20000, 200, 0.5, target=3.5)
    yield row("sparse", "gaussian", 10000, 30000, **scattered, target=2.5)
    yield row("sparse", "binomial", 10000, 30000, **scattered, target=2.5)
    yield row("ungrouped", "multinomial", 2000, 300, 0.3, outputs=4, target=4)
    yield row("grouped", "multinomial", 2000, 300, 0.3, **grouped, target=15)
    yield row("", "mgaussian", 2000, 300, 0.3, outputs=5, target=8)
    yield row("", "cox", 2000, 300, 0.3, target=3)
    yield row("", "gamma", 2000, 300, 0.3, target=8)
    yield row("relaxed", "gaussian", 2000, 300, 0.3, options={"relax": True}, target=10)

    # Cross-validation is to gain as much as the family's path does.
    yield cv("CV", "binomial", 2000, 300, 0.3, target=3.5)
    yield cv("CV", "poisson", 2000, 300, 0.3, target=3.5)
    yield cv("CV ungrouped", "multinomial", 2000, 300, 0.3, outputs=4, target=4)
    yield cv("CV grouped", "multinomial", 1000, 100, 0.3, **grouped, target=15)
    yield cv("CV", "mgaussian", 2000, 300, 0.3, outputs=5, target=8)
    yield cv("CV", "cox", 2000, 300, 0.3, target=3)
    yield cv("CV", "gamma", 2000, 300, 0.3, target=8)
    yield cv("CV sparse", "gaussian", 10000, 30000, **scattered, target=2.5)

    yield row("precise", "binomial", 2000, 300, 0.3, call="precise", target=30)
    yield row("precise tall", "gaussian", 5000, 300, 0.9, call="precise", target=10)
    yield row("precise wide", "gaussian", 200, 5000, 0.9, call="precise", target=10)

    for family in ("gaussian", "binomial"):
        for n, p in ((200, 20000), (1000, 5000), (20000, 500)):
            for size in (5, 50):
                options = {"groups": np.arange(p) // size}
                yield row(f"groups of {size}", family, n, p, 0.3, call="groups", options=options)
                if n < p:  # The others' defaults are far looser than ours.
                    label, loose = f"groups of {size} tol 1e-4", options | {"tol": 1e-4}
                    yield row(label, family, n, p, 0.3, call="groups", options=loose)


def large():
    row, scattered = simulated, {"design": data.scattered, "signal": data.first_500}
    yield row("tall", "gaussian", 500000, 200, 0.5, memory_limit=0.3)
    yield row("wide", "gaussian", 200, 200000, 0.5, memory_limit=0.3)
    yield row("CV wide", "gaussian", 200, 100000, 0.5, call="cv", memory_limit=0.3)
    yield row("tall", "binomial", 200000, 200, 0.5)
    yield row("wide", "binomial", 200, 200000, 0.5)
    yield row("sparse tall", "gaussian", 100000, 30000, **scattered)
    yield row("sparse wide", "binomial", 10000, 300000, **scattered)
    for n, p in ((20000, 300), (2000, 3000)):
        yield row("", "mgaussian", n, p, 0.3, outputs=5)
        yield row("", "cox", n, p, 0.3)


def varied():
    yield from _varied_fits()
    yield from _varied_calls()
    if data.folder():
        yield from _real()


def _varied_fits():
    row = simulated
    for family in ("gaussian", "binomial"):
        for n, p in ((4000, 150), (300, 4000)):
            weights = np.random.default_rng(1).exponential(size=n)
            yield row("ridge", family, n, p, 0.3, options={"alpha": 0.0})
            yield row("alpha 0.5", family, n, p, 0.3, options={"alpha": 0.5})
            yield row("weights", family, n, p, 0.3, options={"weights": weights})
            yield row("one lambda", family, n, p, 0.3, options={"lambda_": np.array([0.03])})
            yield row("autocorrelated", family, n, p, 0.9, design=data.autocorrelated)
            yield row("binary", family, n, p, design=data.binary)
            yield row("heavy tails", family, n, p, design=data.heavy_tailed)
            yield row("low rank", family, n, p, design=data.low_rank)
            yield row("dense truth", family, n, p, 0.3, signal=data.everywhere)
            for label, convert in _HOLDERS.items():
                yield row(label, family, n, p, 0.3, convert=convert, memory_limit=None)
        yield row("CSR counts", family, 5000, 10000, design=data.word_counts, signal=data.first_500)
    yield row("", "rare binomial", 10000, 100, 0.3)
    yield row("20 classes", "multinomial", 2000, 80, 0.3, outputs=20)
    yield row("", "tied cox", 3000, 150, 0.3)
    yield row("", "stratified cox", 3000, 150, 0.3)


def _frame(x):
    import pandas as pd

    return pd.DataFrame(x).add_prefix("x")


_HOLDERS = {"float32": np.float32, "Fortran order": np.asfortranarray, "data frame": _frame}


def _varied_calls():
    row = simulated
    for family in ("gaussian", "binomial"):
        options = {"nfolds": 200, "grouped": False}
        yield row("CV leave-one-out", family, 200, 50, 0.3, call="cv", options=options)
        for call in ("predict", "predict one row", "coef", "assess", "estimator"):
            yield row(call, family, 5000, 200, 0.3, call=call)
        yield row("estimator overhead", family, 5000, 200, 0.3, call="overhead", target=0.91)
        curves = {"design": data.uniform, "signal": data.curved}
        options = {"penalty": "spam", "n_basis": 6}
        yield row("additive", family, 500, 200, **curves, call="additive", options=options)


def _real():
    sets = [
        ("riboflavin", "gaussian", {}),
        ("diabetes", "gaussian", {}),
        ("diabetes", "gaussian", {"x": "x2"}),
        ("boston", "gaussian", {}),
        ("birthwt", "binomial", {"y": "low"}),
        ("bardet", "gaussian", {}),
        ("splice", "binomial", {}),
        ("leukemia", "binomial", {}),
        ("pbc", "cox", {}),
        ("lung", "cox", {}),
        ("nmes", "poisson", {}),
        ("dna", "multinomial", {}),
        ("we8there", "gaussian", {}),
        ("we8there", "binomial", {}),
        ("we8there", "mgaussian", {"y": "ratings"}),
    ]
    for name, family, keys in sets:
        load = partial(data.real, name, family, **keys)
        label = " ".join([name, *keys.values()])
        yield Workload(f"{family} {label}", load, family)
        if name not in ("dna", "we8there"):  # R takes minutes to cross-validate these.
            yield Workload(f"{family} CV {label}", load, family, "cv")
    for name in ("bardet", "birthwt"):
        load, groups = partial(data.real, name, "gaussian"), data.stored(name, "groups")
        options = {"groups": groups}
        yield Workload(f"gaussian groups {name}", load, "gaussian", "groups", options=options)


SUITES = {"standard": standard, "varied": varied, "large": large}
