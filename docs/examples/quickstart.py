"""Choose a lasso model for the diabetes data of Efron et al. (2004), and test it on new rows."""

import numpy as np
from sklearn.datasets import load_diabetes

import lassopath as lp

data = load_diabetes(scaled=False)
x, y = data.data[:350], data.target[:350]
new_x, new_y = data.data[350:], data.target[350:]

cv = lp.cv_glmnet(x, y, seed=1)  # In R: set.seed(1); cv.glmnet(x, y)
print(cv)

print("\nCoefficients at lambda_1se:")
for name, value in zip(["(Intercept)", *data.feature_names], cv.coef(), strict=True):
    if value:
        print(f"  {name:<12}{value:>10.4f}")

error = np.mean((cv.predict(new_x) - new_y) ** 2)
baseline = np.mean((y.mean() - new_y) ** 2)
print(f"\nMean squared error on {len(new_y)} new rows: {error:.0f} (the mean of y: {baseline:.0f})")
