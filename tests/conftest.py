import os
import signal
from pathlib import Path

import numpy as np
import pytest

os.environ["MPLBACKEND"] = "Agg"  # No test, and no program that a test starts, opens a window.
# A shell starts background jobs with Ctrl-C ignored, which would defeat the tests of interruption.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def dataset():
    """Load a real data set by name. Their licences keep them out of this repository."""
    folder = os.environ.get("LASSOPATH_TEST_DATA")
    if not folder:
        pytest.skip("LASSOPATH_TEST_DATA does not name a folder of real data sets")
    return lambda name: dict(np.load(Path(folder) / f"{name}.npz"))
