"""Finds the `passlens` binary, and runs it."""

from __future__ import annotations

import importlib.metadata
import os
import subprocess
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Options = dict[str, Any]

# These take their list as one word. All other options are repeated.
JOINED_BY_COMMAS = ("passes", "tags", "target", "ignore")


class Error(Exception):
    """passlens has refused its input or has failed. The message is that of the command line."""


def binary() -> Path:
    """The one that came with this package, wherever the installer has put it. `PASSLENS` names another."""
    if named := os.environ.get("PASSLENS"):
        return Path(named)
    for file in importlib.metadata.files("passlens") or []:
        if file.name in ("passlens", "passlens.exe"):
            return Path(str(file.locate())).resolve()
    raise Error("the package was installed without its binary; install it again")


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike | int | float) else list(value)


def spell_setting(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return ",".join(map(str, as_list(value)))


def spell_shape(shape: Any) -> str:
    if isinstance(shape, str):
        return shape
    return "x".join("?" if size is None or size < 0 else str(size) for size in shape) or "scalar"


def arguments(options: Options) -> list[str]:
    """Each is `--name=value`, so that no value can pass for an option."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            words.append(flag)
        elif isinstance(value, Mapping):
            spell = spell_shape if name == "feed" else spell_setting
            words += [f"{flag}={key}={spell(each)}" for key, each in value.items()]
        elif name in JOINED_BY_COMMAS:
            words.append(f"{flag}={spell_setting(value) or 'none'}")
        else:
            words += [f"{flag}={each}" for each in as_list(value)]
    return words


def run(subcommand: str, file: Path, options: Options, shown_as: str) -> str:
    """Returns what the command prints. Its messages call the file `shown_as`."""
    command = [str(binary()), subcommand, *arguments(options), "--", str(file)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    complaint = done.stderr.replace(str(file), shown_as).strip()
    if done.returncode != 0:
        message = complaint.partition("\n\nUsage:")[0].removeprefix("error: ")
        raise Error(message or f"passlens ended with the status {done.returncode}")
    for line in complaint.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=4)
    return done.stdout.replace(str(file), shown_as)
