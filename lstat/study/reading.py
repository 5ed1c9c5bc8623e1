"""YAML files in, checked settings out, with errors that name the key."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)

MOST_BYTES = 5_000_000
MOST_VALUES = 1_000_000
MOST_DEPTH = 30


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, and reads numbers as YAML 1.2 does: 1e-3 is one, 010 is ten."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                line = key.start_mark.line + 1
                raise ValueError(f"line {line} gives `{key.value}` a second time. Remove one.")
            seen.add(key.value)
            if not key.tag.endswith(":merge"):  # a scenario may be called `no` or `2024`
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: Any) -> Any:
        try:
            return int(node.value)
        except ValueError:
            return node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)  # type: ignore[type-var]
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML or JSON file."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES // 10**6} MB. Is it a study file?")
        with path.open("rb") as stream:
            content = yaml.load(stream, _Loader)
        if not isinstance(content, dict):
            raise ValueError("it should hold lines of the form `key: value`.")
        _check_size(content)
    except yaml.reader.ReaderError as error:
        raise ValueError(
            f"{path}: {error.reason} at byte {error.position}. Save it as UTF-8."
        ) from None
    except yaml.YAMLError as error:
        hint = "\nIndent with spaces, not tabs." if "'\\t'" in str(error) else ""
        raise ValueError(f"{path} is not valid YAML: {error}{hint}") from None
    except RecursionError:
        raise ValueError(f"{path} is nested more than {MOST_DEPTH} deep.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return content


def _check_size(content: Any) -> None:
    """Aliases let a short file stand for an enormous, or endless, structure."""
    pending, count = [(content, 0)], 1
    while pending:
        value, depth = pending.pop()
        if isinstance(value, dict | list):
            count += len(value)
            if depth > MOST_DEPTH or count > MOST_VALUES:
                raise ValueError(f"it has over {MOST_VALUES:,} values or {MOST_DEPTH} levels.")
            inner = value.values() if isinstance(value, dict) else value
            pending += [(item, depth + 1) for item in inner]


def merged(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Later layers replace earlier ones, key by key at every depth."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged([result[key], value]) if both else value
    return result


def checked(model: type[Model], content: Mapping[str, Any], source: str) -> Model:
    """Validate, and say in plain words what is wrong where."""
    try:
        return model.model_validate(content)
    except ValidationError as failure:
        problems = [_explain(model, error) for error in failure.errors()[:20]]
        raise ValueError(f"{source}: " + "\n  ".join(problems)) from None


@contextmanager
def located(where: str) -> Iterator[None]:
    """Start the message of any complaint with where it arose."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def suggestion(word: str, choices: Sequence[str]) -> str:
    """The end of a message about an unknown name."""
    lowered = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), lowered, n=1):
        return f"Did you mean `{lowered[close[0]]}`?"
    return f"Choose from {', '.join(choices)}."


def _explain(model: type[BaseModel], error: Any) -> str:
    where = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        keys = list(_section_at(model, error["loc"][:-1]).model_fields)
        return f"unknown key `{where}`. {suggestion(str(error['loc'][-1]), keys)}"
    if error["type"] == "missing":
        return f"`{where}` is missing."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    reason = re.sub(r"a valid dictionary( or instance of \w+)?", "`key: value` pairs", reason)
    return f"`{where}` is {error['input']!r:.60}, but {reason}." if where else f"{reason}."


def _section_at(model: type[BaseModel], location: Sequence[Any]) -> type[BaseModel]:
    annotation: Any = model
    for part in location:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            annotation = annotation.model_fields[part].annotation
        else:  # a name in a dict, or a place in a list
            annotation = get_args(annotation)[-1]
        if type(None) in get_args(annotation):
            annotation = get_args(annotation)[0]
    return annotation
