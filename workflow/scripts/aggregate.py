"""mpiexec -n RANKS python aggregate.py PLAN.json BATCH"""

from lstat.study import ranks
from lstat.study.aggregation import aggregate

ranks.main("aggregate", aggregate)
