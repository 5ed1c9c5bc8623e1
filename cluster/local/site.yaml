scheduler: local
launcher: mpiexec   # the mpich wheel's, if it is installed beside this Python
disk_gb: 3          # of paths at any one time
