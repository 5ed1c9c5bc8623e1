"""The tables and the report of a results folder, and whether they belong to the present study."""

import json
from pathlib import Path

from lstat.study.keys import checksum
from lstat.study.shards import write_json

_RECORD = "runs/outputs.json"
_PATTERNS = ("summary.h5", "summary.csv", "comparison.csv", "curves.csv", "report.html")
_FOLDERS = ("figures/*.pdf", "tables/*.csv", "tables/*.tex")


def record(results: Path, digest: str, since: float) -> None:
    """Note what this run wrote. A user's own files in the same folders are older."""
    files = [path for pattern in _PATTERNS + _FOLDERS for path in results.glob(pattern)]
    ours = [path for path in files if path.stat().st_mtime >= since]
    sums = {str(path.relative_to(results)): checksum(path) for path in ours}
    write_json(results / _RECORD, {"digest": digest, "files": sums})


def are_current(results: Path, digest: str) -> bool:
    written, files = _recorded(results)
    return written == digest and all(_is_unchanged(results / name, files[name]) for name in files)


def clear(results: Path) -> None:
    """Remove the last run's outputs, so that none that is no longer made stays behind."""
    for name, expected in _recorded(results)[1].items():
        if _is_unchanged(results / name, expected):
            (results / name).unlink()
    (results / _RECORD).unlink(missing_ok=True)


def _is_unchanged(path: Path, expected: str) -> bool:
    return path.is_file() and checksum(path) == expected


def _recorded(results: Path) -> tuple[str, dict[str, str]]:
    try:
        content = json.loads((results / _RECORD).read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return "", {}
    return content["digest"], content["files"]
