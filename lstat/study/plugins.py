"""A user's own models, curves, noise, kernels and contrasts, named as ``file.py:name``."""

import ast
import re
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from lstat.study.keys import key_of
from lstat.study.reading import suggestion

_REFERENCE = re.compile(r"(?P<file>.+\.py):(?P<name>\w+)")


def pinned(settings: Any, folder: Path) -> Any:
    """Replace each reference by one that carries a hash of the file's code, comments apart."""
    if isinstance(settings, dict):
        return {name: pinned(value, folder) for name, value in settings.items()}
    if isinstance(settings, list):
        return [pinned(value, folder) for value in settings]
    if isinstance(settings, str) and (match := _REFERENCE.fullmatch(settings)):
        path = (folder / Path(match["file"]).expanduser()).resolve()
        return {"python": match["name"], "code": _parse(path)[1], "_file": str(path)}
    return settings


def loaded(settings: Any) -> Any:
    """Replace each pinned reference by the object it names."""
    if isinstance(settings, list):
        return [loaded(value) for value in settings]
    if not isinstance(settings, dict):
        return settings
    if "python" not in settings:
        return {name: loaded(value) for name, value in settings.items()}
    names = vars(_module(settings["_file"], settings["code"]))
    if settings["python"] not in names:
        public = [name for name in names if not name.startswith("_")]
        raise ValueError(
            f"{settings['_file']} defines no `{settings['python']}`. "
            + suggestion(settings["python"], public)
        )
    return names[settings["python"]]


def resolve(settings: Any) -> Any:
    """Replace each reference, relative to the working directory, by the object it names."""
    return loaded(pinned(settings, Path()))


def name_of(setting: Any) -> str:
    """What to call a built-in or pinned setting in a table."""
    return str(setting["python"] if isinstance(setting, dict) else setting)


def _parse(path: Path) -> tuple[ast.Module, str]:
    try:
        tree = ast.parse(path.read_bytes(), str(path))
    except OSError as error:
        raise ValueError(
            f"{path}: {error.strerror}. Paths in a study start from the study file's folder."
        ) from None
    except SyntaxError as error:
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}") from None
    return tree, key_of(ast.unparse(tree))


@cache
def _module(file: str, code: str) -> ModuleType:
    tree, present = _parse(Path(file))
    if present != code:
        raise ValueError(f"{file} has changed since the study was planned. Run the study again.")
    module = sys.modules[f"lstat_user_{code}"] = ModuleType(f"lstat_user_{code}")
    module.__file__ = file
    exec(compile(tree, file, "exec"), vars(module))
    return module
