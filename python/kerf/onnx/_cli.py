"""What the commands written in Python share: flags, messages and exit codes."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from kerf._tools import KerfError


class Outcome(NamedTuple):
    output: str
    warnings: Sequence[str]
    passed: bool


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise KerfError(f"{message}; --help has examples")


def whole_number(text: str) -> int:
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number, 0 or more")
    return int(text)


def pair(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError("expected NAME=VALUE")
    return name, value


def dim_list(text: str) -> list[tuple[str, int]]:
    """A comma ends an entry only after its size, as a name may be "min(a, b)"."""
    entries = re.findall(r"(.+?=\s*\d+\s*|.+)(?:,|\Z)", text, re.DOTALL) or [text]
    return [(n.strip(), whole_number(v)) for n, v in map(pair, entries)]


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def run_command(name: str, command: Callable[[], Outcome]) -> int:
    """Prints its outcome or its error, and returns the exit status."""

    def say(message: object) -> None:
        print(f"kerf {name}: {printable(str(message))}", file=sys.stderr)

    try:
        outcome = command()
    except KerfError as error:
        say(error)
        return 2
    except MemoryError:
        say("out of memory; use smaller inputs")
        return 2
    for warning in outcome.warnings:
        say(f"warning: {warning}")
    try:
        print(outcome.output, flush=True)
    except OSError as error:
        say(f"cannot write the output: {error.strerror}")
        sys.stdout = None  # Python would try again as it exits.
        return 2
    return 0 if outcome.passed else 1
