"""Answers of R glmnet 5.0 on simulated data, recorded by parity/record.py."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lassopath as lp
from lassopath.r import _session, compare, read_rds

FOLDER = Path(__file__).parent / "recorded"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
PREDICTIONS = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.filterwarnings("ignore::lassopath.exceptions.DataWarning")
@pytest.mark.parametrize("store", [np.array, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", ANSWERS)
def test_digits_of_r(name, store):
    call, path, choice = ANSWERS[name].values()
    family = lp.families.Gamma(link="log") if call["family"] == "gamma-log" else call["family"]
    cv = lp.cv_glmnet(**call | {"x": store(call["x"]), "family": family})
    fit = cv.glmnet_fit

    assert fit.npasses == path["npasses"]
    assert_allclose(fit.lambda_, path["lambda_"], rtol=1e-10)
    assert_allclose(fit.dev_ratio, path["dev_ratio"], rtol=1e-8, atol=1e-12)
    outputs = fit.beta if isinstance(fit.beta, list) else [fit.beta]
    assert_allclose([beta.toarray() for beta in outputs], path["beta"], rtol=1e-8, atol=1e-12)
    if path["a0"] is not None:
        assert_allclose(fit.a0, path["a0"], rtol=1e-8, atol=1e-12)

    assert_array_equal(cv.foldid, choice["foldid"])
    assert_allclose(cv.cvm, choice["cvm"], rtol=1e-8)
    assert_allclose(cv.cvsd, choice["cvsd"], rtol=1e-8)
    assert (cv.index_min, cv.index_1se) == (choice["index_min"], choice["index_1se"])


@pytest.mark.parametrize("family", PREDICTIONS)
def test_fits_that_r_saved(family):
    cv, (newx, response) = read_rds(FOLDER / f"{family}.rds"), PREDICTIONS[family].values()
    assert cv.glmnet_fit.family == family
    assert_allclose(cv.predict(newx, "lambda_min", "response"), response, rtol=1e-12)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-40], lambda data: b"x,y\n1,2\n", bytes.swapcase]
)
def test_damaged_files(damage, tmp_path):
    path = tmp_path / "fit.rds"
    path.write_bytes(damage((FOLDER / "gaussian.rds").read_bytes()))
    with pytest.raises(ValueError, match=r"fit\.rds.*damaged"):
        read_rds(path)


def test_missing_extras_say_what_to_install(monkeypatch):
    for name in ("rpy2", "rdata.parser"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr(_session, "_interface", _session._interface.__wrapped__)
    monkeypatch.setattr(_session, "_closure", _session._closure.__wrapped__)
    with pytest.raises(ImportError, match=r"install\.packages.*lassopath\[r\]"):
        compare(np.eye(3), [1, 2, 3])
    with pytest.raises(ImportError, match=r"lassopath\[rds\]"):
        read_rds(FOLDER / "gaussian.rds")
