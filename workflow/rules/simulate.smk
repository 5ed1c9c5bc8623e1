rule simulate:
    """Draw a batch's paths on the recording grid: a shard in paths/ for each rank."""
    input:
        driver.inputs("simulate"),
    output:
        touch(driver.file("simulate", "done")),
    log:
        driver.file("simulate", "log"),
    benchmark:
        driver.file("simulate", "tsv")
    group:
        driver.group("simulate")
    priority: 1
    threads: driver.threads("simulate")
    resources:
        **driver.resources("simulate"),
    params:
        command=driver.command("simulate"),
    shell:
        "exec 2> {log:q}; {params.command}"
