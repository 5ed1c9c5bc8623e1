# bwUniCluster 2.0, the generation of the paper's time. These figures are second-hand, and the
# caps on cores, on nodes and on the dev queues are borrowed from 3.0 or are cautious guesses.
scheduler: slurm
modules: [compiler/gnu/11.1, mpi/openmpi/4.1]
launcher: mpirun --bind-to core --map-by core
cpus_per_core: 2
max_cores: 1920
workspace: ws_find lstat
scratch: TMPDIR
disk_gb: 200
use: [single, multiple]
partitions:
  single: {cores: 40, memory_gb: 90, minutes: 4320}
  multiple: {cores: 40, memory_gb: 90, minutes: 4320, nodes: [2, 48]}
  dev_single: {cores: 40, memory_gb: 90, minutes: 30, jobs: 4}
  dev_multiple: {cores: 40, memory_gb: 90, minutes: 30, nodes: [2, 4], jobs: 4}
