# bwUniCluster 3.0. These figures are second-hand: docs/cluster.md says how to check them.
scheduler: slurm
modules: [compiler/gnu/14.2, mpi/openmpi/5.0-gnu-14.2, devel/python/3.11.7]
launcher: mpirun --bind-to core --map-by core
cpus_per_core: 2
max_cores: 1920
workspace: ws_find lstat
scratch: TMPDIR
disk_gb: 200
use: [cpu, cpu_il, highmem]
partitions:   # memory_gb leaves a twentieth of a node to the system
  cpu: {cores: 96, memory_gb: 364, minutes: 4320, nodes: [1, 20]}
  cpu_il: {cores: 64, memory_gb: 243, minutes: 4320, nodes: [1, 30]}
  highmem: {cores: 96, memory_gb: 2185, minutes: 4320, nodes: [1, 4]}
  dev_cpu: {cores: 96, memory_gb: 364, minutes: 30, jobs: 4}
  dev_cpu_il: {cores: 64, memory_gb: 243, minutes: 30, nodes: [1, 8], jobs: 4}
