"""How lstat compiles: one numba configuration, one cache, and threads over chunks of work."""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload
from platformdirs import user_cache_path

Item = TypeVar("Item")
Result = TypeVar("Result")

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


def cache_root() -> Path:
    """Where compiled code is kept: ``NUMBA_CACHE_DIR`` if set, else the user's cache folder."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("lstat"))


@cache
def _fingerprint(module_name: str) -> str:
    """Hash a module with the lstat modules it imports: numba alone watches only the one file."""
    source = Path(str(sys.modules[module_name].__file__)).read_bytes()
    digest = hashlib.sha256(source)
    for package, names in re.findall(r"^from (lstat[\w.]*) import (.*)", source.decode(), re.M):
        submodules = [f"{package}.{name}" for name in re.findall(r"\w+", names)]
        for origin in [name for name in submodules if name in sys.modules] or [package]:
            digest.update(_fingerprint(origin).encode())
    return digest.hexdigest()[:16]


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """``numba.njit`` with lstat's defaults: lazy, cached, and free of the interpreter lock."""
    if function is None:
        return lambda function: compiled(function, **options)
    options = {"nogil": True, "error_model": "numpy", "fastmath": FASTMATH} | options
    settings, njit = cast(Any, numba.config), cast(Any, numba.njit)
    previous = settings.CACHE_DIR
    settings.CACHE_DIR = str(cache_root() / _fingerprint(function.__module__))
    try:
        return njit(cache=True, **options)(function)
    finally:
        settings.CACHE_DIR = previous


def inner(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """``compiled`` for a function that only compiled code calls and that allocates nothing.

    Without wrappers and reference counts it builds and runs faster.
    """
    return compiled(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **options)


def by_type(implementations: dict[type, Any], otherwise: Any = None) -> Any:
    """A compiled function that is chosen, when compiling, by the class of its first argument."""

    def generic(*arguments: Any) -> Any:
        raise TypeError("only compiled code can call this")

    options: Any = {"_nrt": False, "forceinline": True}

    @overload(generic, jit_options=options)
    def choose(*arguments):  # type: ignore[no-untyped-def]
        chosen = implementations.get(arguments[0].instance_class, otherwise)
        return lambda *arguments: chosen(*arguments)

    return generic


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. pandas hands out such arrays, and numba would compile for each kind."""
    view = array.view()
    view.flags.writeable = False
    return view


def thread_count() -> int:
    """All cores this process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    settings: Any = numba.config
    return int(os.environ.get("NUMBA_NUM_THREADS", settings.NUMBA_DEFAULT_NUM_THREADS))


def in_threads(work: Callable[[Item], Result], chunks: Iterable[Item]) -> list[Result]:
    """Map over chunks. Callers cut them by the data alone, so results ignore the thread count."""
    chunks = list(chunks)
    threads = min(thread_count(), len(chunks))
    if threads < 2:
        return [work(chunk) for chunk in chunks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, chunks))


class CompilationNotice(event.Listener):
    """Explains the first call's pause, once a process."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.announced = say, False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__
        if not self.announced and module.startswith("lstat."):
            self.announced = True
            self.say("lstat: compiling for this machine; later runs skip this.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", CompilationNotice(lambda text: print(text, file=sys.stderr)))
