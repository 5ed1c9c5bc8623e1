"""What the Snakefile knows: the plan, each rule's files and resources, and a run's start and end.

Snakemake sees only empty receipts in the run's own folder. Shards are none of its outputs, so
neither its cleaning up nor a job left over from a killed run can delete a finished one.
"""

import os
import shlex
import sys
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from snakemake_interface_common.exceptions import WorkflowError

from lstat.study import slurm, status
from lstat.study.plan import Job, Plan, token_of
from lstat.study.planning import by_allocation, make_plan, memory_of, minutes_of, results_folder
from lstat.study.runs import Run
from lstat.study.shards import write_json
from lstat.study.site import STUDY_VARIABLE, Site, profiles_in, read_site
from lstat.study.store import FOLDERS, Inventory, shard_files

_PLAN_VARIABLE = "LSTAT_PLAN"


class Driver:
    def __init__(self, workflow: Any):
        self._workflow = workflow
        self._scripts = Path(str(workflow.basedir)) / "workflow" / "scripts"
        self._own_job = os.environ.get("SLURM_JOB_ID")  # the SLURM plugin is about to erase it
        self._found = Inventory()
        self._earlier: list[slurm.SlurmJob] = []
        try:
            if workflow.is_main_process:
                self.plan = self._make_plan()
            else:  # inside a SLURM job
                self.plan = Plan.read(Path(os.environ[_PLAN_VARIABLE]))
        except (ValueError, OSError) as error:
            raise WorkflowError(str(error)) from None
        self._site = Site.model_validate(self.plan.site)
        self._jobs = {(job.rule, job.batch): job for job in self.plan.jobs}
        self._members = by_allocation(self.plan.jobs)
        if self._site.is_cluster and workflow.is_main_process:
            self._cap_submissions()

    def _make_plan(self) -> Plan:
        from lstat.study.design import read_design

        workflow = self._workflow
        files = workflow.overwrite_configfiles or [os.environ.get(STUDY_VARIABLE, "config.yaml")]
        design = read_design([Path(file) for file in files], workflow.config_settings.config)
        with chdir(workflow.workdir_init):  # --directory does not apply to profiles
            site = read_site(profiles_in(sys.argv[1:]))
        results = results_folder(design.study, site)
        latest = Run.latest(results)
        if not workflow.dryrun:
            latest.refuse_if_live()
            if workflow.executor_plugin and workflow.non_local_exec != site.is_cluster:
                raise ValueError(
                    f"The executor does not match the profile's `scheduler: {site.scheduler}`. "
                    "Choose where to run with --profile cluster/NAME."
                )
        if not self._is_forced:
            self._found = Inventory.of(results)
        cores = workflow.resource_settings.cores or os.cpu_count() or 1
        return make_plan(design, site, latest, self._found, cores)

    @property
    def _is_forced(self) -> bool:
        return bool(self._workflow.dag_settings and self._workflow.dag_settings.forceall)

    def _cap_submissions(self) -> None:
        used = [self._site.partitions[each.partition] for each in self.plan.allocations.values()]
        self._workflow.register_resource("site_cores", self._site.max_cores)
        if caps := [partition.jobs for partition in used if partition.jobs]:
            self._workflow.register_resource("queue_places", min(caps))

    def target(self) -> str:
        if not self.plan.jobs:
            return str(self.plan.folder / "report.html")
        return self._receipt(self.plan.jobs[-1])

    def file(self, rule: str, kind: str) -> str:
        return str(self.plan.run.file("{batch}", rule, kind))

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        """The receipt of the job before this one in its chain; for aggregate, of every batch."""

        def receipts(wildcards: Any) -> list[str]:
            if rule == "aggregate":
                return [self._receipt(job) for job in self.plan.jobs if job.rule == "estimate"]
            job = self._jobs[rule, wildcards.batch]
            chain = self._members[job.allocation]
            return [self._receipt(earlier) for earlier in chain[: chain.index(job)][-1:]]

        return receipts

    def group(self, rule: str) -> Callable[[Any], str]:
        return lambda wildcards: self._jobs[rule, wildcards.batch].allocation

    def threads(self, rule: str) -> Callable[[Any], int]:
        """Snakemake counts only threads against a laptop's cores."""
        cluster = self._site.is_cluster
        return lambda wildcards: 1 if cluster else self._jobs[rule, wildcards.batch].ranks

    def resources(self, rule: str) -> dict[str, Callable[..., Any]]:
        def resource(name: str) -> Callable[..., Any]:
            return lambda wildcards, attempt: self._requests(
                self._jobs[rule, wildcards.batch], attempt
            )[name]

        jobs = [job for job in self.plan.jobs if job.rule == rule]
        return {name: resource(name) for job in jobs[:1] for name in self._requests(job, 1)}

    def _requests(self, job: Job, attempt: int) -> dict[str, Any]:
        if not self._site.is_cluster:
            return {"mem_mb": job.ranks * job.memory_mb}
        allocation, members = self.plan.allocations[job.allocation], self._members[job.allocation]
        # Snakemake adds up the run times of a group, and takes the largest of the rest.
        minutes, extra = divmod(minutes_of(members, allocation, attempt), len(members))
        return {
            "mpi": shlex.split(self._site.launcher)[0],
            "slurm_partition": allocation.partition,
            "nodes": allocation.nodes,
            "tasks": allocation.tasks,
            "cpus_per_task": self._site.cpus_per_core,
            "mem_mb_per_cpu": memory_of(members, allocation, attempt) // self._site.cpus_per_core,
            "runtime": minutes + (members.index(job) < extra),
            "slurm_extra": f"--ntasks-per-node={-(-allocation.tasks // allocation.nodes)}",
            "site_cores": allocation.tasks,
            "queue_places": 1,
        }

    def command(self, rule: str) -> Callable[[Any], str]:
        """The shell command of a job. No text of the study enters it but the quoted folder."""

        def text(wildcards: Any) -> str:
            job, run = self._jobs[rule, wildcards.batch], self.plan.run
            start = (
                shlex.quote(sys.executable) if rule == "report" else self._site.launch(job.ranks)
            )
            script = [str(self._scripts / f"{rule}.py"), str(run.folder / "plan.json"), job.batch]
            started, passed, failed = (
                shlex.quote(str(mark)) for mark in run.marks(job.batch, rule)
            )
            return (
                f"rm -f {passed} {failed}; : > {started}; "
                f"if ({self._site.preamble()}{start} {shlex.join(script)}) < /dev/null; "
                f"then mv {started} {passed}; else mv {started} {failed}; exit 1; fi"
            )

        return text

    def _receipt(self, job: Job) -> str:
        return str(self.plan.run.file(job.batch, job.rule, "done"))

    def start(self) -> None:
        """Take the lock, then clear away what a killed or failed run left."""
        plan = self.plan
        try:
            plan.run.claim(self._own_job)
            if any(plan.folder.glob("runs/*/slurm.json")) and slurm.available():
                self._earlier = slurm.jobs(token_of(plan.folder))
            if survivors := [job.id for job in self._earlier if job.active]:
                _say(f"Cancelling the SLURM jobs of a killed run: {', '.join(survivors)}")
                slurm.cancel(survivors)
        except (ValueError, OSError) as error:
            raise WorkflowError(str(error)) from None
        for path in self._found.damaged:
            _say(f"{path} is damaged; its work is done again.")
            path.unlink(missing_ok=True)
        used = {block.file for block in plan.stored}
        for stage in FOLDERS:
            spare = stage != "estimate" and not plan.config["keep_paths"]
            unwanted = shard_files(plan.folder, stage) if spare or self._is_forced else []
            for path in unwanted + shard_files(plan.folder, stage, ".*.part"):
                if str(path) not in used:
                    path.unlink(missing_ok=True)
        if self._site.is_cluster:
            self._record_submissions([])
        os.environ[_PLAN_VARIABLE] = str(plan.write())
        for note in plan.notes:
            _say(f"Note: {note}")

    def _record_submissions(self, jobs: list[slurm.SlurmJob]) -> None:
        record = {"earlier": [job.id for job in self._earlier], "jobs": jobs}
        write_json(self.plan.run.folder / "slurm.json", record)

    def succeed(self) -> None:
        plan = self.plan
        plan.run.end()
        if not Path(self.target()).exists():  # only some rules were asked for
            return
        for stage in () if plan.config["keep_paths"] else ("simulate", "sample"):
            for path in shard_files(plan.folder, stage):
                path.unlink(missing_ok=True)
            with suppress(OSError):
                (plan.folder / FOLDERS[stage]).rmdir()
        plan.run.forget_earlier()
        _say(f"The report is {plan.folder / 'report.html'}")

    def fail(self) -> None:
        """Keep SLURM's verdicts, which it forgets within minutes, and say what went wrong."""
        plan = self.plan
        with suppress(OSError, ValueError):
            if self._site.is_cluster:
                self._record_submissions(slurm.jobs(token_of(plan.folder)))
        plan.run.end()
        for state in status.job_states(plan):
            if state.state == "failed":
                _say(str(state))
        _say("The same command redoes only what was lost.")


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
