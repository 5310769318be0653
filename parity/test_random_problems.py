"""Seeded problems that mix every option, each with cross-validation, at R's default accuracy."""

import dataclasses

import pytest

from parity import problems
from parity.judge import Verdict, judge

BATCH = 25
COUNTS = {(kind, False): 100 for kind in problems.BUILT_IN}
COUNTS |= {(kind, True): 100 for kind in problems.BUILT_IN} | {("gaussian", False): 300}
BATCHES = [
    pytest.param(kind, is_sparse, first, id=f"{'sparse-' * is_sparse}{kind}-{first}")
    for (kind, is_sparse), count in COUNTS.items()
    for first in range(0, count, BATCH)
]


@pytest.mark.parametrize(("kind", "is_sparse", "first"), BATCHES)
def test_built_in_families(kind, is_sparse, first):
    seeds = range(first, first + BATCH)
    judged = {seed: judge(problems.draw(kind, seed, is_sparse=is_sparse)) for seed in seeds}
    assert not {seed: str(judgement) for seed, judgement in judged.items() if not judgement.ok}
    # Excuses are for rare cases. If they cover many, the batch shows little.
    assert sum(judgement.verdict is Verdict.SAME for judgement in judged.values()) >= 0.7 * BATCH


@pytest.mark.parametrize("is_sparse", [False, True], ids=["dense", "sparse"])
@pytest.mark.parametrize("kind", problems.FAMILY_OBJECTS)
def test_family_objects(kind, is_sparse):
    judgement = judge(problems.draw(kind, 0, is_sparse=is_sparse))
    assert judgement.ok, str(judgement)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [*problems.BUILT_IN, "gamma-log"])
def test_relaxed_cross_validation(kind, seed):
    problem = problems.plain(kind, seed).with_options(relax=True, nlambda=15)
    judgement = judge(dataclasses.replace(problem, cv={"seed": seed, "nfolds": 4}))
    assert judgement.verdict is Verdict.SAME, str(judgement)
