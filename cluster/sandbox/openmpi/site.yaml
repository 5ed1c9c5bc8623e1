# What the sandbox cannot have: modules, a user other than root, and the cores its nodes claim.
modules: []
launcher: /usr/bin/mpirun.openmpi --bind-to core:overload-allowed --map-by core
environment:
  MPI4PY_LIBMPI: libmpi.so.40
  OMPI_ALLOW_RUN_AS_ROOT: 1
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1
