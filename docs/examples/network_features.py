"""The lasso and ridge on the last layer of a small network, with far more features than rows.

The network learns the digits 0 to 7. Its 1000 hidden units then serve as features for a task that
it has never seen, telling 8 from 9, with only 60 labelled images. The images are the handwritten
digits of Alpaydin and Kaynak (1998), which scikit-learn bundles.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import lassopath as lp

pixels, digit = load_digits(return_X_y=True)
pixels /= 16
known = digit < 8

network = MLPClassifier([1000], learning_rate_init=0.003, random_state=0)
for _ in range(5):
    network.partial_fit(pixels[known], digit[known], classes=range(8))

x = np.maximum(pixels[~known] @ network.coefs_[0] + network.intercepts_[0], 0)
y = digit[~known]
train, test = np.split(np.random.default_rng(0).permutation(len(y)), [60])

figure, panels = pyplot.subplots(1, 2, figsize=(8, 3.3), sharey=True, layout="constrained")
for ax, name, alpha in zip(panels, ["Lasso", "Ridge"], [1, 0], strict=True):
    cv = lp.cv_glmnet(x[train], y[train], "binomial", alpha=alpha, lambda_min_ratio=1e-4, seed=1)
    scores = lp.assess_glmnet(cv.glmnet_fit, x[test], y[test])
    used, errors = cv.nzero[cv.index_1se], scores["class"][cv.index_1se]
    summary = f"{name}: {used} features, {errors:.1%} test errors"
    print(summary)

    ax.fill_between(cv.lambda_, cv.cvlo, cv.cvup, alpha=0.2)
    ax.plot(cv.lambda_, cv.cvm, label=f"cross-validation on {len(train)} images")
    ax.plot(cv.lambda_, scores["deviance"], label=f"{len(test)} test images")
    ax.axvline(cv.lambda_1se, color="grey", linestyle=":", label="lambda_1se")
    ax.set(xscale="log", xlabel="λ", title=summary)

panels[0].set(ylabel="Binomial deviance", ylim=(0, None))
panels[0].legend()
figure.savefig("network_features.png", dpi=90)
