rule aggregate:
    """Reduce all estimates to summary.h5, summary.csv and comparison.csv."""
    input:
        driver.inputs("aggregate"),
    output:
        touch(driver.file("aggregate", "done")),
    log:
        driver.file("aggregate", "log"),
    benchmark:
        driver.file("aggregate", "tsv")
    group:
        driver.group("aggregate")
    priority: 4
    threads: driver.threads("aggregate")
    resources:
        **driver.resources("aggregate"),
    params:
        command=driver.command("aggregate"),
    shell:
        "exec 2> {log:q}; {params.command}"
