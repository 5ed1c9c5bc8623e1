rule estimate:
    """Fit each sample: a shard in estimates/ for each rank. Goes first, since it frees disk."""
    input:
        driver.inputs("estimate"),
    output:
        touch(driver.file("estimate", "done")),
    log:
        driver.file("estimate", "log"),
    benchmark:
        driver.file("estimate", "tsv")
    group:
        driver.group("estimate")
    priority: 3
    threads: driver.threads("estimate")
    resources:
        **driver.resources("estimate"),
    params:
        command=driver.command("estimate"),
    shell:
        "exec 2> {log:q}; {params.command}"
