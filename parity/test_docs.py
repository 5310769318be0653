"""The pages of the docs whose Python blocks need R."""

import pytest

from tests.test_docs import PAGES, name, needs_r, run_page


@pytest.mark.parametrize("page", list(filter(needs_r, PAGES)), ids=name)
def test_page_runs(page, tmp_path):
    run_page(page, tmp_path)
