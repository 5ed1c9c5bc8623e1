# One rank a node, with the mpich wheel.
modules: []
launcher: srun --mpi=pmi2
ranks_per_node: 1
environment:
  MPIR_CVAR_CH4_NETMOD: ofi
