# Goes after another profile: --profile cluster/slurm --profile cluster/sandbox/two-nodes
slurm-init-seconds-before-status-checks: 1
seconds-between-status-checks: 1
max-jobs-per-timespan: 10/1s
latency-wait: 2
