"""The page on extending lstat, run as a reader would."""

import re

import numpy as np
from studies import ROOT, command

import lstat


def test_a_users_model_noise_and_contrast_run_under_mpi(tmp_path):
    page = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    parts = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:3]
    assert all(len(part.splitlines()) < 20 for part in parts)
    (tmp_path / "own.py").write_text("\n".join(parts))
    (tmp_path / "own.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[0])
    command(tmp_path, "run", "own.yaml")

    folder = tmp_path / "results" / "own"
    results = lstat.load(folder)
    assert results.config["ranks"] == 2
    for estimator in ("qml", "robust"):
        curve = results.pointwise("ticking", 4, estimator)
        np.testing.assert_allclose(curve["truth"][0], [0.3, 1.1, 2.0])
        np.testing.assert_allclose(curve["mean"], curve["truth"], rtol=0.1)
    assert (folder / "figures" / "coverage.pdf").exists()
    assert "Pointwise coverage" in (folder / "report.html").read_text(encoding="utf-8")
