"""The lasso's prediction error falls as n grows, although p stays far larger than n."""

import numpy as np
from matplotlib import pyplot

import lassopath as lp

P, SIGMA, REPEATS = 5000, 1.0, 3
SIZES = np.array([50, 100, 200, 400, 800])
beta = np.zeros(P)
beta[:5] = 1
rng = np.random.default_rng(0)


def errors(x, y):
    """Return E(ŷ − Ey)² at a new row, for each choice of lambda. The columns are independent."""
    cv = lp.cv_glmnet(x, y, nfolds=5, nlambda=30, lambda_min_ratio=0.03, seed=1)
    lambdas = [lp.theory_lambda(len(y), P, SIGMA, rule=rule) for rule in ("bound", "universal")]
    coef = np.column_stack([lp.glmnet(x, y, lambda_=lambdas).coef(lambdas), cv.coef("lambda_min")])
    return coef[0] ** 2 + np.square(coef[1:].T - beta).sum(axis=1)


mean = np.zeros((len(SIZES), 3))
for _ in range(REPEATS):
    x = rng.normal(size=(SIZES[-1], P))
    y = x @ beta + SIGMA * rng.normal(size=len(x))
    mean += np.array([errors(x[:n], y[:n]) for n in SIZES]) / REPEATS

figure, ax = pyplot.subplots(figsize=(6, 3.8), layout="constrained")
labels = ["theory's bound: 2σ√(3 log p / n)", "universal: σ√(2 log p / n)", "cross-validation"]
ax.loglog(SIZES, mean, "o-", label=labels)
rate = np.count_nonzero(beta) * SIGMA**2 * np.log(P) / SIZES
ax.loglog(SIZES, rate, ":", color="grey", label="the rate sσ² log p / n")
ax.set(xlabel="Rows n", ylabel="Prediction error", title=f"p = {P} columns, of which s = 5 matter")
ax.set_xticks(SIZES, SIZES)
ax.set_xticks([], minor=True)
ax.set_ylim(bottom=0.02)
ax.legend(loc="lower left")
figure.savefig("error_against_n.png", dpi=90)

for label, curve in zip(labels, mean.T, strict=True):
    print(f"{label:<34}", np.round(curve, 2))
