import pytest

from parity.script import r
from tests.conftest import dataset  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def _attached():
    """Without R this raises, so that the suite fails and never passes by skipping."""
    r("suppressMessages({library(glmnet); library(survival)})")
