rule report:
    """Write report.html, with its figures as PDF and its tables as CSV and LaTeX."""
    input:
        driver.inputs("report"),
    output:
        touch(driver.file("report", "done")),
    log:
        driver.file("report", "log"),
    benchmark:
        driver.file("report", "tsv")
    group:
        driver.group("report")
    priority: 5
    threads: driver.threads("report")
    resources:
        **driver.resources("report"),
    params:
        command=driver.command("report"),
    shell:
        "exec 2> {log:q}; {params.command}"
