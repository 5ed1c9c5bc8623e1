import shutil

import pytest
from studies import reference_results, write_study


@pytest.fixture
def reference(tmp_path_factory):
    return reference_results(tmp_path_factory)


@pytest.fixture
def finished(tmp_path, reference):
    """A copy of the finished tiny study, beside its study file."""
    write_study(tmp_path)
    return shutil.copytree(reference, tmp_path / "results" / "tiny")
