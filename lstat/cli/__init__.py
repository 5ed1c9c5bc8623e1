"""The ``lstat`` command.

A subcommand is a module of this package with ``add_arguments(parser)`` and ``run(arguments)``,
which returns an exit status or None. Only the chosen one is imported. One that sets
``PASSES_ON = True`` finds the arguments it does not know in ``arguments.rest``.
"""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from lstat import __version__

COMMANDS = {
    "fit": "estimate how fast a series reverts to its mean, and whether that changes",
    "simulate": "simulate a time-varying model",
    "init": "write a commented study and the cluster profiles",
    "plan": "show what a study will compute and what it will cost",
    "run": "run a study, on this machine or a cluster",
    "status": "show how far a study has come",
    "doctor": "check that this machine can run studies",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand. Bad input ends in a message and status 1, not in a traceback."""
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:  # the libraries' many objects live to the end: searching them is wasted time
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has √ and ∞
    overview = _overview()
    if not words:
        overview.print_help()
        return 2
    name = overview.parse_args(words[:1]).command
    command = import_module(f"lstat.cli.{name}")
    parser = argparse.ArgumentParser(prog=f"lstat {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    if getattr(command, "PASSES_ON", False):
        parser.allow_abbrev = False
        arguments, rest = parser.parse_known_args(words[1:])
        arguments.rest = rest
    else:
        arguments = parser.parse_args(words[1:])
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(name, f"warning: {message}")
            return int(command.run(arguments) or 0)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        _tell(name, f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        _tell(name, str(error))
    except KeyboardInterrupt:
        return 130
    return 1


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lstat",
        description="Inference for continuous-time locally stationary processes.",
        epilog="lstat COMMAND --help lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"lstat {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    return parser


def _tell(command: str, message: str) -> None:
    print(f"lstat {command}: {message}", file=sys.stderr)
