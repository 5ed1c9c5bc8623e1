import os
import shutil
import subprocess

import psutil
import pytest
from studies import ROOT, reference_results

NEEDED = ("slurmctld", "slurmd", "slurmdbd", "munged", "mariadbd", "mpirun.openmpi", "nsenter")


@pytest.fixture
def reference(tmp_path_factory):
    return reference_results(tmp_path_factory)


@pytest.fixture(scope="package")
def sandbox():
    """The process id of a shell on the sandbox's login node."""
    path = os.environ["PATH"] + ":/usr/sbin"
    if os.geteuid() or not all(shutil.which(program, path=path) for program in NEEDED):
        reason = "the SLURM tests need root and the packages in cluster/sandbox/packages.txt"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    words = [ROOT / "cluster" / "sandbox" / "run", "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cluster:
        assert cluster.stdout.readline() == b"ready\n"
        (namespaces,) = psutil.Process(cluster.pid).children()
        yield namespaces.children()[0].pid


@pytest.fixture
def login(sandbox, tmp_path):
    """The words that run a command on the login node, in the test's folder."""
    words = ["nsenter", f"--target={sandbox}", "--net", "--mount", "--uts", "--pid"]
    words += ["env", f"--chdir={tmp_path}"]
    yield words
    subprocess.run([*words, "scancel", "--user=root"], check=True)
