import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_runs_and_learns(script, capsys):
    runpy.run_path(str(script))
    assert float(capsys.readouterr().out.split()[-1]) > 0.9  # each ends with its held-out score
