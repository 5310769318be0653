import runpy
from pathlib import Path


def test_the_api_reference_is_current():
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "reference.py"))
    page = script["PAGE"].read_text(encoding="utf-8")
    assert page == script["render"](), "A docstring has changed. Run: python scripts/reference.py"
