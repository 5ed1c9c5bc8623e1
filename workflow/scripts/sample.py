"""mpiexec -n RANKS python sample.py PLAN.json BATCH"""

from lstat.study import ranks
from lstat.study.stages import sample

ranks.main("sample", sample)
