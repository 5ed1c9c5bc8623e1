# Fill in your cluster, then check it with: lstat doctor --profile cluster/slurm
scheduler: slurm
modules: []
launcher: mpiexec   # or mpirun, or srun --mpi=pmix: whichever belongs to the MPI library
cpus_per_core: 1    # 2 where SLURM counts hardware threads
max_cores: 256
disk_gb: 50         # of paths, for each job
# scratch: TMPDIR   # keeps paths on the nodes' own disks
partitions:         # see: scontrol show partition
  batch: {cores: 16, memory_gb: 32, minutes: 1440, nodes: [1, 8]}
