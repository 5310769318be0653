"""Times adelie, in its own environment, on the paths that `parity.additive` sends.

Only its solver is timed, at its default tolerance, on just the rows and columns of each path.
"""

import pickle
import sys
import time

import adelie as ad
import numpy as np

if __name__ == "__main__":
    (design, y, groups), paths = pickle.load(sys.stdin.buffer)
    seconds = gap = 0
    for rows, weights, lambdas, expected in paths:
        used = np.isfinite(weights)
        z = np.asfortranarray(design[np.ix_(rows, used[groups])])
        starts = np.flatnonzero(np.diff(groups[used[groups]], prepend=-1))
        options = {"lmda_path": lambdas, "early_exit": False, "progress_bar": False}
        times = []
        for _ in range(3):
            start = time.process_time()
            glm = ad.glm.gaussian(y[rows])
            state = ad.grpnet(z, glm, groups=starts, penalty=weights[used], **options)
            times.append(time.process_time() - start)
        seconds += min(times)
        fitted = z @ state.betas[-1].toarray()[0] + state.intercepts[-1]
        gap = max(gap, np.abs(fitted - expected).max())
    print(seconds, gap)
