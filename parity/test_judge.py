"""The judge must refuse wrong answers. R's own answers stand in for ours, bent in one place."""

from types import SimpleNamespace

import numpy as np
import pytest

import lassopath as lp
from lassopath.r import _bridge, _gaps
from lassopath.r._call import Call
from lassopath.r._referee import has_twins
from parity import problems
from parity.judge import Verdict, judge
from parity.oracles import kkt_violation


def bent(name, change):
    """A package that answers as R does, but for one field."""

    def bend(solve):
        def solver(*arguments, **options):
            answer = solve(*arguments, **options)
            holder = _gaps.path_of(answer)
            holder = holder if hasattr(holder, name) else answer
            if hasattr(holder, name):
                setattr(holder, name, change(getattr(holder, name)))
            return answer

        return solver

    return SimpleNamespace(glmnet=bend(_bridge.glmnet), cv_glmnet=bend(_bridge.cv_glmnet))


def small_problem(x=None):
    plain = problems.plain("gaussian", 0)
    x = plain.x if x is None else x(plain.x)
    return Call(x, plain.y, options={"nlambda": 10}, cv={"seed": 1, "nfolds": 3})


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("lambda_", lambda value: value * (1 + 1e-9)),
        *(
            (name, lambda value: value * (1 + 1e-7))
            for name in ("beta", "a0", "dev_ratio", "nulldev", "cvm", "cvsd")
        ),
        *((name, lambda value: value + 1) for name in ("npasses", "index_min", "index_1se")),
        ("cvm", lambda value: value * np.nan),
        ("foldid", lambda value: np.roll(value, 1)),
    ],
)
def test_a_small_error_is_different(name, change):
    assert judge(small_problem(), bent(name, change)).verdict is Verdict.DIFFERENT


def test_twins_excuse_small_gaps_only():
    problem = small_problem(lambda x: np.column_stack([x, 1 - 2 * x[:, 0]])).without_cv()
    assert judge(problem, bent("beta", lambda beta: beta * 1.0001)).verdict is Verdict.TWINS
    assert judge(problem, bent("beta", lambda beta: beta * 1.1)).verdict is Verdict.DIFFERENT


def test_finding_twins():
    x = small_problem().x
    assert has_twins(np.column_stack([x, x[:, 3] > 0, x[:, 3] <= 0]))
    assert not has_twins(np.column_stack([x, x[:, 3] + 1e-4 * x[:, 4], np.ones((len(x), 2))]))


def test_r_does_not_pass_for_exact_within_group_limits():
    plain = problems.plain("mgaussian", 0).with_options(lambda_=[1, 0.5, 0.1], thresh=1e-16)
    limited = plain.with_options(lower_limits=-0.1, upper_limits=0.1)
    assert kkt_violation(plain, plain.solve(_bridge)) < 1e-6
    assert kkt_violation(limited, limited.solve(_bridge)) > 1e-4
    assert kkt_violation(limited, limited.solve(lp)) < 1e-6
