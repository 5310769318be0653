"""The assessment functions against R's."""

import numpy as np
import pytest

import lassopath as lp
from lassopath.r import _bridge
from parity.script import assert_close, example, r

EXAMPLES = {
    "gaussian": "QuickStartExample",
    "binomial": "BinomialExample",
    "poisson": "PoissonExample",
    "multinomial": "MultinomialExample",
    "mgaussian": "MultiGaussianExample",
}
LAMBDAS = [0.1, 0.03, 0.01]


def survival_data(late_entry, stratified, n=150):
    """Tied times, weights and an offset, which are left in R too. x is centred for R's solver."""
    rng = np.random.default_rng(2 * late_entry + stratified)
    x, w, offset = rng.normal(size=(n, 4)), rng.uniform(0.5, 2, n), rng.normal(size=n) / 3
    x -= np.average(x, axis=0, weights=w)
    stop = np.ceil(6 * rng.exponential(np.exp(-x[:, 0])))
    times = [np.floor(stop * rng.uniform(0, 0.7, n)), stop] if late_entry else [stop]
    y = lp.Surv(*times, rng.random(n) < 0.7, strata=rng.integers(1, 4, n) if stratified else None)
    r("NULL", x=x, y=_bridge.response(y, "cox"), w=w, o=offset)
    return x, y, w, offset


@pytest.mark.parametrize("family", EXAMPLES)
def test_assess_glmnet(family):
    x, y = example(EXAMPLES[family])
    w = np.random.default_rng(0).uniform(0.5, 2, len(x))
    fit = lp.glmnet(x, y, family, lambda_=LAMBDAS)
    theirs = r(
        "fit <- glmnet(x, y, family, lambda = s); assess.glmnet(fit, x, y, weights = w)",
        family=family,
        s=LAMBDAS,
        w=w,
    )
    from_predictions = lp.assess_glmnet(r("predict(fit, x)"), newy=y, weights=w, family=family)
    for ours in (lp.assess_glmnet(fit, x, y, weights=w), from_predictions):
        assert list(ours) == list(theirs) == r("glmnet.measures(family)")
        for measure in theirs:
            assert_close(ours[measure], theirs[measure])


def test_assess_glmnet_with_a_family_object():
    _, y = example("PoissonExample")
    theirs = r(
        """fit <- glmnet(x, y, poisson(), lambda = s, control = list(thresh = 1e-14, epsnr = 1e-12))
        assess.glmnet(fit, x, y)""",
        s=LAMBDAS,
    )
    ours = lp.assess_glmnet(r("predict(fit, x)"), newy=y, family=lp.families.Poisson())
    assert list(ours) == list(theirs)
    for measure in theirs:
        assert_close(ours[measure], theirs[measure])


def test_assess_glmnet_for_cox():
    x, y, w, offset = survival_data(False, False)
    fit = lp.glmnet(x, y, "cox", weights=w, offset=offset, lambda_=LAMBDAS)
    ours = lp.assess_glmnet(fit, x, y, weights=w, newoffset=offset)
    theirs = r(
        """fit <- glmnet(x, y, "cox", w, o, lambda = s, cox.ties = "breslow")
        assess.glmnet(fit, x, y, weights = w, newoffset = o)""",
        s=LAMBDAS,
    )
    for measure in ("deviance", "C"):
        assert_close(ours[measure], theirs[measure])


def test_roc_glmnet():
    x, y = example("BinomialExample")
    theirs = r("roc.glmnet(round(x[, 1:3], 1), newy = y)")
    for ours, own in zip(lp.roc_glmnet(x[:, :3].round(1), newy=y), theirs.values(), strict=True):
        assert_close(ours, [own["FPR"], own["TPR"]])


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_confusion_glmnet(family):
    x, y = example(EXAMPLES[family])
    s = [1, *LAMBDAS]  # the first model predicts one class only
    theirs = r("confusion.glmnet(glmnet(x, y, family, lambda = s), x, y)", family=family, s=s)
    ours = lp.confusion_glmnet(lp.glmnet(x, y, family, lambda_=s), x, y)
    for table, own in zip(ours, theirs.values(), strict=True):
        np.testing.assert_array_equal(table.counts, own)


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("late_entry", [False, True])
class TestCox:
    def test_cindex(self, late_entry, stratified):
        x, y, w, _ = survival_data(late_entry, stratified)
        code = "Cindex(pred, y, w)"
        if stratified:  # glmnet compares rows across strata, so the survival package is the oracle
            code = """s <- attr(y, "strata"); attr(y, "strata") <- NULL; class(y) <- "Surv"
            concordance(y ~ pred + strata(s), weights = w, reverse = TRUE)$concordance"""
        pred = x[:, 0].round(1)
        assert_close(lp.cindex(pred, y, w), r(code, pred=pred))

    @pytest.mark.parametrize("scaled", [False, True])
    @pytest.mark.parametrize("ties", ["breslow", "efron"])
    def test_deviance_and_gradient(self, late_entry, stratified, ties, scaled):
        x, y, w, offset = survival_data(late_entry, stratified)
        eta, beta = x[:, 0], np.array([0.5, -0.5, 0, 1])
        r("NULL", eta=eta, beta=beta, ties=ties, scaled=scaled)
        ours, theirs = (
            {"std_weights": scaled, "cox_ties": ties},
            "std.weights=scaled, cox.ties=ties",
        )
        for given, code in [
            ({}, ""),
            ({"pred": eta, "offset": offset}, "pred = eta, offset = o,"),
            ({"x": x, "beta": beta, "offset": offset}, "x = x, beta = beta, offset = o,"),
        ]:
            assert_close(
                lp.coxnet_deviance(y=y, weights=w, **given, **ours),
                r(f"coxnet.deviance({code} y = y, weights = w, {theirs})"),
            )
        gradient, diagonal = lp.coxgrad(eta, y, w, diag_hessian=True, **ours)
        assert_close(gradient, r(f"g <- coxgrad(eta, y, w, diag.hessian = TRUE, {theirs})"))
        if ties == "breslow":  # with Efron's rule, R's is not the Hessian's diagonal
            assert_close(diagonal, r("attr(g, 'diag_hessian')"))

    @pytest.mark.parametrize("new_rows", [False, True])
    def test_survfit(self, late_entry, stratified, new_rows):
        """R's hazard is Efron's whatever the fit's rule, so the fit here is Efron's."""
        x, y, w, offset = survival_data(late_entry, stratified)
        data, new, code = {"weights": w, "offset": offset}, {}, ""
        if new_rows:
            new, code = (
                {"newx": x[:5], "newoffset": offset[:5]},
                ", newx = x[1:5,], newoffset = o[1:5]",
            )
            if stratified:
                new["newstrata"] = y.strata[:5]
                code += ", newstrata = attr(y, 'strata')[1:5]"
        fit = lp.glmnet(x, y, "cox", lambda_=LAMBDAS, cox_ties="efron", **data)
        ours = fit.survfit(x, y, 0.05, **data, **new)
        theirs = r(
            f"""fit <- glmnet(x, y, "cox", w, o, lambda = s, cox.ties = "efron")
            curves <- survfit(fit, s = 0.05, x = x, y = y, weights = w, offset = o{code})""",
            s=LAMBDAS,
        )
        for name in ("time", "n.risk", "n.event", "n.censor", "surv", "cumhaz"):
            assert_close(getattr(ours, name.replace(".", "_")), theirs[name])
        medians = r("unname(rbind(summary(curves)$table)[, 'median'])")
        np.testing.assert_array_equal(ours.median, medians)
        if stratified:
            assert list(ours.strata.values()) == theirs["strata"].tolist()
