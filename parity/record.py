"""Record R's answers on simulated data, for the tests that run without R: parity/run record"""

import json
from pathlib import Path

import numpy as np

import lassopath as lp
from lassopath.r import _bridge, _gaps
from parity import problems
from parity.script import r

FOLDER = Path(__file__).parents[1] / "tests" / "recorded"
WEIGHTS = [1, 2, 0.5] * 16
# Name: the kind of problem, the number of columns, and the options.
CASES = {
    "gaussian": ("gaussian", 5, {}),
    "gaussian, wide": ("gaussian", 50, {"type_gaussian": "naive", "lambda_min_ratio": 0.3}),
    "gaussian, options": (
        "gaussian",
        5,
        {"alpha": 0.5, "weights": WEIGHTS, "penalty_factor": [0, 1, 2, 1, 1], "upper_limits": 0.2},
    ),
    "ridge": ("gaussian", 5, {"alpha": 0, "intercept": False}),
    "binomial": ("binomial", 5, {"weights": WEIGHTS, "type_measure": "auc"}),
    "poisson": ("poisson", 5, {"offset": [0.2, -0.1] * 24}),
    "multinomial": ("multinomial", 4, {"lambda_min_ratio": 0.05}),
    "multinomial, grouped": ("multinomial", 4, {"type_multinomial": "grouped", "alpha": 0.7}),
    "mgaussian": ("mgaussian", 4, {"type_measure": "mae"}),
    "cox": ("cox", 5, {}),
    "cox, efron": ("cox", 5, {"cox_ties": "efron", "type_measure": "C"}),
    "family object": ("gamma-log", 4, {"weights": WEIGHTS, "offset": [0.2, -0.1] * 24}),
}


def simulate(kind, p):
    """Short decimals, and columns of mean 0, on which R's Cox path is ours."""
    problem = problems.plain(kind, 0, n=len(WEIGHTS), p=p)
    x = np.round(problem.x, 1)
    x[-1] -= x.sum(axis=0)
    y = np.column_stack([problem.y.stop, problem.y.event]) if kind == "cox" else problem.y
    return np.round(x, 1), np.round(y, 2) if y.dtype.kind == "f" else y


def answer(kind, p, options):
    x, y = simulate(kind, p)
    options = options | {"nlambda": 6, "nfolds": 4, "seed": 1}
    cv = _bridge.cv_glmnet(x, y, problems.family_of(kind), **options)
    fit = cv.glmnet_fit
    path = {name: getattr(fit, name) for name in ("lambda_", "a0", "dev_ratio", "npasses")}
    names = ("foldid", "cvm", "cvsd", "index_min", "index_1se")
    return {
        "call": {"x": x, "y": y, "family": kind} | options,
        "path": path | {"beta": [beta.toarray() for beta in _gaps.outputs(fit)]},
        "cv": {name: getattr(cv, name) for name in names},
    }


def save_fits():
    """Files that saveRDS wrote, and R's predictions from them."""
    r("suppressMessages({library(glmnet); library(survival)}); set.seed(1)")
    predictions = {}
    for family in problems.BUILT_IN:
        x, y = simulate(family, 3)
        y = lp.Surv(*y.T) if family == "cox" else y
        r("", x=x, y=_bridge.response(y, family), family=family)
        r("cv <- cv.glmnet(x, y, family = family, nlambda = 4, nfolds = 3); NULL")
        r("saveRDS(cv, path)", path=str(FOLDER / f"{family}.rds"))
        response = r("drop(predict(cv, x[1:2, ], s = 'lambda.min', type = 'response'))")
        predictions[family] = {"newx": x[:2], "response": response}
    return predictions


def write(name, records):
    """JSON with one record to a line."""
    lines = [
        f"{json.dumps(key)}: {json.dumps(value, default=np.ndarray.tolist, separators=',:')}"
        for key, value in records.items()
    ]
    (FOLDER / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write("answers.json", {name: answer(*case) for name, case in CASES.items()})
    write("predictions.json", save_fits())
    print(f"Recorded from {_bridge.versions()} in {FOLDER}")
