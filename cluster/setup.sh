#!/usr/bin/env bash
# Builds an environment whose mpi4py uses the cluster's own MPI.
#
#   bash cluster/setup.sh PROFILE [SOURCE]
#
# SOURCE is a checkout, a wheel or a git URL of lstat; by default the checkout that holds this
# script. VENV (default .venv) and PYTHON (default python3) may be set.
set -eo pipefail

profile=${1:?usage: bash cluster/setup.sh PROFILE [SOURCE]}
root=$(cd "$(dirname "$0")/.." && pwd)
venv=${VENV:-.venv}
if [ -z "${2:-}" ] && [ ! -f "$root/envs/requirements.txt" ]; then
    echo "This is no checkout of lstat: name a wheel or a git URL after the profile." >&2
    exit 2
fi

# There is no Python to read YAML with yet, so `modules` must be a list on one line.
if ! grep -q '^modules: *\[.*\]' "$profile/site.yaml"; then
    echo "$profile/site.yaml needs a line such as: modules: [compiler/gnu, mpi/openmpi]" >&2
    exit 2
fi
read -ra modules <<< "$(sed -n 's/^modules: *\[\(.*\)\].*/\1/p' "$profile/site.yaml" | tr -d "\"'" | tr , ' ')"
if [ ${#modules[@]} -gt 0 ]; then module load "${modules[@]}"; fi
mpicc=$(command -v "${MPICC:-mpicc}") || { echo "No mpicc: list the MPI module in $profile/site.yaml." >&2; exit 2; }
if [[ $mpicc -ef $venv/bin/mpicc ]]; then
    echo "mpicc is that of $venv, not the cluster's. Run deactivate first." >&2
    exit 2
fi

"${PYTHON:-python3}" -m venv "$venv"
pip=("$venv/bin/python" -m pip --disable-pip-version-check)
if [ -n "${2:-}" ]; then
    "${pip[@]}" install "$2"
else
    "${pip[@]}" install --constraint "$root/envs/requirements.txt" --editable "$root"
fi
"${pip[@]}" uninstall --yes mpich
version=$("${pip[@]}" show mpi4py | sed -n 's/^Version: //p')
MPICC=$mpicc "${pip[@]}" install --force-reinstall --no-cache-dir --no-binary mpi4py "mpi4py==$version"

{
    if [ ${#modules[@]} -gt 0 ]; then printf 'module load'; printf ' %q' "${modules[@]}"; echo; fi
    printf 'source %q\n' "$(cd "$venv" && pwd)/bin/activate"
} > "$venv/enter"
echo "Next, and after every login: source $venv/enter"
