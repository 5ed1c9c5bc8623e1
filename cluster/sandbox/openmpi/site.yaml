# What the sandbox cannot have: modules, a network, a user other than root, and the cores its nodes claim.
modules: []
launcher: /usr/bin/mpirun.openmpi --bind-to core:overload-allowed --map-by core
environment:
  MPI4PY_LIBMPI: libmpi.so.40
  OMPI_MCA_oob_tcp_if_include: lo
  OMPI_MCA_btl: self,vader
  OMPI_ALLOW_RUN_AS_ROOT: 1
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1
