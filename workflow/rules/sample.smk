rule sample:
    """Keep what the observer sees of each path: a shard in samples/ for each rank."""
    input:
        driver.inputs("sample"),
    output:
        touch(driver.file("sample", "done")),
    log:
        driver.file("sample", "log"),
    benchmark:
        driver.file("sample", "tsv")
    group:
        driver.group("sample")
    priority: 2
    threads: driver.threads("sample")
    resources:
        **driver.resources("sample"),
    params:
        command=driver.command("sample"),
    shell:
        "exec 2> {log:q}; {params.command}"
