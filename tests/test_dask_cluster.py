"""Fits on a local cluster of two worker processes, against the same fits in memory."""

import os
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from examples import simulate, simulate_table
from numpy.testing import assert_allclose
from test_dask import FAMILIES, SHORT, assert_same_choice, lazy

import lassopath as lp

OPTIONS = SHORT | {"nlambda": 5, "nfolds": 3, "seed": 1}
MEANS = np.array([1e9, 0, -1e7, 0, 0, 1e5])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # any free port for HTTP
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_uneven_and_empty_partitions_with_huge_means(client, family):
    x, y = simulate(family)
    x = (x + MEANS) - MEANS  # adding the means is now exact
    weights = np.linspace(0, 2, 90)
    found = lp.cv_glmnet(lazy(x + MEANS), lazy(y), family, weights=lazy(weights), **OPTIONS)
    centred = lp.cv_glmnet(x, y, family, weights=weights, **OPTIONS)
    expected = lp.cv_glmnet(x + MEANS, y, family, weights=weights, **OPTIONS)
    assert_allclose(found.lambda_, expected.lambda_, rtol=1e-8)
    assert_allclose(found.lambda_1se, expected.lambda_1se, rtol=1e-8)
    assert_allclose(found.coef(None), expected.coef(None), rtol=1e-8, atol=1e-8)
    assert_allclose(found.coef(None)[1:], centred.coef(None)[1:], atol=1e-7)
    assert_allclose(found.cvm, expected.cvm, rtol=1e-6)  # an intercept of 1e9 has 7 decimals
    assert found.glmnet_fit.npasses == expected.glmnet_fit.npasses
    assert (found.glmnet_fit.data_passes == 1) == (family in ("gaussian", "mgaussian"))


@pytest.mark.parametrize(("family", "fatal_read"), [("gaussian", 3), ("binomial", 20)])
def test_a_worker_that_dies_mid_fit(client, family, fatal_read, tmp_path):
    def read(block):
        with open(tmp_path / "reads", "ab", buffering=0) as log:
            log.write(b".")
            if log.tell() == fatal_read:
                os._exit(1)
        return block

    client.wait_for_workers(2)
    before = set(client.nthreads())
    x, y = simulate(family)
    found = lp.cv_glmnet(lazy(x).map_blocks(read, meta=x[:0]), y, family, **OPTIONS)
    assert len(before - set(client.nthreads())) == 1
    assert_same_choice(found, lp.cv_glmnet(x, y, family, **OPTIONS), 1e-8)


def test_parquet_and_persisted_frames(client, tmp_path):
    table, y = simulate_table()
    dd.from_pandas(table.assign(y=y), 3).to_parquet(tmp_path)
    expected = lp.cv_glmnet(table, y, tol=1e-12, **OPTIONS)
    for frame in (dd.read_parquet(tmp_path), dd.read_parquet(tmp_path).persist()):
        found = lp.cv_glmnet(frame.drop(columns="y"), frame["y"], tol=1e-12, **OPTIONS)
        assert_same_choice(found, expected, 1e-8)
        assert_allclose(found.predict(frame).compute(), expected.predict(table), atol=1e-8)


def test_the_client_as_an_executor(client):
    x, y = simulate("cox")
    found = lp.cv_glmnet(x, y, "cox", alpha=[0.5, 1], executor=client, **OPTIONS)
    assert_same_choice(found, lp.cv_glmnet(x, y, "cox", alpha=[0.5, 1], **OPTIONS))


def test_the_manual_starts_a_cluster():
    """Its block is marked so that the tests of the docs, which start no cluster, leave it out."""
    page = (Path(__file__).parents[1] / "docs" / "large-data.md").read_text(encoding="utf-8")
    x, y = simulate()
    namespace = {"__name__": "__main__", "lp": lp, "x": lazy(x), "y": y}
    exec(page.split("```py\n")[1].split("```")[0], namespace)
    assert_same_choice(namespace["cv"], lp.cv_glmnet(x, y, seed=1))
