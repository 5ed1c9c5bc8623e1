"""Imports run one way, and the light entry points stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "lstat"
# A part may import from its own layer's predecessors only.
LAYERS = [
    {"__init__", "compiled"},
    {"lanes"},
    {"models", "series"},
    {"simulation", "estimation"},
    {"inference"},
    {"results"},
    {"fitting"},
    {"spectra"},
    {"report"},
    {"study"},
    {"cli"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
# A fit draws itself by asking the report, and only when asked to.
ON_DEMAND = {("results", "report")}


def imports(node, in_function=False):
    """(module, whether it is imported only inside a function), passing over typing-only ones."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, in_function) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((f"{node.module}.{alias.name}", in_function) for alias in node.names)
    elif not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, in_function or isinstance(node, ast.FunctionDef))


def every_import():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for module, late in imports(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.relative_to(PACKAGE), part, module.split("."), late


def test_imports_run_one_way():
    backward = [
        (str(path), ".".join(module))
        for path, part, module, late in every_import()
        if module[0] == "lstat" and (target := (*module, "")[1]) in RANK and target != part
        if RANK[target] >= RANK[part] and not (late and (part, target) in ON_DEMAND)
    ]
    assert backward == []


def test_only_the_study_knows_mpi_and_its_shards():
    users = {(part, module[0]) for _, part, module, _ in every_import()}
    assert {part for part, library in users if library == "mpi4py"} == {"study"}
    assert {part for part, library in users if library == "h5py"} == {"study", "series"}


@pytest.mark.parametrize(
    "code, absent",
    [
        ("import lstat", "numpy numba pandas scipy"),
        ("import lstat; lstat.fit", "mpi4py h5py snakemake matplotlib"),
    ],
)
def test_importing_loads_no_more_than_it_needs(code, absent):
    check = f"{code}; import sys; print([name for name in {absent.split()} if name in sys.modules])"
    run = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True)
    assert (run.stdout.strip(), run.stderr) == ("[]", "")
