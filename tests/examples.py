"""Small simulated problems that the tests of fits share."""

import numpy as np
import pandas as pd

import lassopath as lp

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "mgaussian", "cox"]
WITH_OBJECT = [*FAMILIES, lp.families.Gamma("log")]


def simulate(family="gaussian", n=90, p=6, seed=0):
    """Return x and a y that depends on its first three columns."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + 0.4 * rng.normal(size=(n, 1))
    signal = x[:, :3] @ [0.8, -0.6, 0.3]
    several = np.column_stack([signal, -signal, x[:, 2]])
    if family == "gaussian":
        return x, 1 + signal + rng.normal(size=n)
    if family == "binomial":
        return x, np.where(signal + rng.logistic(size=n) > 0, "yes", "no")
    if family == "poisson":
        return x, rng.poisson(np.exp(signal / 2))
    if family == "multinomial":
        return x, np.array(["a", "b", "c"])[(several / 2 + rng.gumbel(size=(n, 3))).argmax(axis=1)]
    if family == "mgaussian":
        return x, several + rng.normal(size=(n, 3))
    if family == "cox":
        return x, lp.Surv(np.ceil(20 * rng.exponential(np.exp(-signal))), rng.random(n) < 0.8)
    return x, rng.gamma(4, np.exp(signal / 2) / 4)


def simulate_table(n=120, seed=0):
    """Return a table with two factors and a number, and a y in which the factors interact."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "base": rng.choice(list("ACGT"), n),
            "dose": rng.normal(size=n),
            "site": rng.choice(["east", "north", "west"], n),
        }
    )
    is_a, is_east = table["base"] == "A", table["site"] == "east"
    signal = 2.0 * is_a + table["dose"] + 2.0 * (is_a & is_east)
    return table, (signal + rng.normal(size=n) / 2).to_numpy()
