"""mpiexec -n RANKS python estimate.py PLAN.json BATCH"""

from lstat.study import ranks
from lstat.study.stages import estimate

ranks.main("estimate", estimate)
