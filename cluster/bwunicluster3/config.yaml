# Snakemake's settings for bwUniCluster 3.0. The cluster's facts are in site.yaml.
executor: slurm
jobs: 40
scheduler: greedy
retries: 2                   # each with more time and memory
keep-going: true
latency-wait: 120            # for a shared file system to show a job's files
slurm-status-command: squeue # sacct overlooks cancelled jobs, and needs a database
slurm-pass-command-as-script: true
slurm-init-seconds-before-status-checks: 30
seconds-between-status-checks: 30
max-jobs-per-timespan: 1/30s # the site asks for 30 s between SLURM commands
