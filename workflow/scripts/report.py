"""python report.py PLAN.json BATCH"""

import sys
from pathlib import Path

import lstat
from lstat.study import outputs
from lstat.study.plan import Plan

plan = Plan.read(Path(sys.argv[1]))
results = lstat.load(plan.folder)
if plan.config["observed"]:
    from lstat.report.observed_page import write
else:
    from lstat.report.study_page import write
write(results, plan.folder)
outputs.record(plan.folder, plan.digest, since=Path(sys.argv[1]).stat().st_mtime)
