"""``python -m lstat.study.reference`` prints the tables of docs/config.md."""

import json

from pydantic import BaseModel

from lstat.study import config, site

_SECTIONS: dict[str, type[BaseModel]] = {
    "The top level": config.Study,
    "`simulation`": config.Simulation,
    "`sampling`": config.Sampling,
    "`sampling.gaps`": config.Gaps,
    "`at`": config.Points,
    "`scenarios.NAME`": config.Scenario,
    "`estimators.NAME`": config.Estimator,
    "`observed`": config.Observed,
    "`figures`": config.Figure,
    "`figures.rows`": config.Panel,
    "A profile's `site.yaml`": site.Site,
    "`partitions.NAME`": site.Partition,
}


def tables() -> dict[str, str]:
    return {title: _table(section) for title, section in _SECTIONS.items()}


def _table(section: type[BaseModel]) -> str:
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in section.model_fields.items():
        if field.is_required():
            default = "required"
        elif field.default in (None, "", [], {}) or isinstance(field.default, dict | BaseModel):
            default = ""
        else:
            default = "`" + json.dumps(field.default).replace('"', "") + "`"
        lines.append(f"| `{name}` | {default} | {field.description} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print("\n\n".join(f"## {title}\n\n{table}" for title, table in tables().items()))
