# Snakemake's settings for this machine. lstat's own are in site.yaml.
cores: all
scheduler: greedy
quiet: [rules, host, reason]
