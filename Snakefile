# config → simulate → sample → estimate → aggregate → report
#
#   snakemake --cores 2                                   the study in config.yaml
#   snakemake --cores 2 --configfile STUDY.yaml           another study, in its place
#   snakemake --profile cluster/slurm --configfile ...    the same on a cluster
from snakemake.utils import min_version

min_version("9.27")

from lstat.study.driver import Driver

# Checks the study, finds what its results folder lacks, and cuts that into batches.
driver = Driver(workflow)


localrules:
    all,


wildcard_constraints:
    batch=r"[0-9a-f]+-(\d+|all)",


rule all:
    input:
        driver.target(),


include: "workflow/rules/simulate.smk"
include: "workflow/rules/sample.smk"
include: "workflow/rules/estimate.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/report.smk"


onstart:
    driver.start()


onsuccess:
    driver.succeed()


onerror:
    driver.fail()
