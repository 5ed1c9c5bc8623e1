# conda env create --file envs/environment.yaml
# conda supplies Python and pip the rest, MPI included, at the pinned versions.
name: lstat
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.txt
      - --editable ..
