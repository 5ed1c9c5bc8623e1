"""mpiexec -n RANKS python simulate.py PLAN.json BATCH"""

from lstat.study import ranks
from lstat.study.stages import simulate

ranks.main("simulate", simulate)
