"""What the user hands in, as a file for the binary, and the binary's result as the same kind of thing again."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Protocol

from ._command import Options

KINDS = "a path, a GraphDef, a tf.Graph, a tf.function, a concrete function, a Keras model or a dataset"


class Subject(Protocol):
    # What messages call it.
    name: str

    def write(self, folder: Path, options: Options, with_weights: bool) -> tuple[Path, Options]:
        """Returns the file, and `options` with what the binary must know to read it."""

    def read(self, result: Path) -> Any:
        """`result` has the format of the file that `write` gave."""


class File:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path)

    def write(self, folder: Path, options: Options, with_weights: bool) -> tuple[Path, Options]:
        return self.path, options

    def read(self, result: Path) -> Path:
        return result


class Message:
    """A GraphDef or a MetaGraphDef, which needs only protobuf."""

    def __init__(self, message: Any) -> None:
        self.message = message
        self.name = f"the {message.DESCRIPTOR.name}"

    def write(self, folder: Path, options: Options, with_weights: bool) -> tuple[Path, Options]:
        file = folder / ("graph.meta" if self.message.DESCRIPTOR.name == "MetaGraphDef" else "graph.pb")
        file.write_bytes(self.message.SerializeToString())
        return file, options

    def read(self, result: Path) -> Any:
        return type(self.message).FromString(result.read_bytes())


def comes_from_tensorflow(x: Any) -> bool:
    packages = {base.__module__.partition(".")[0] for base in type(x).__mro__}
    return not packages.isdisjoint({"tensorflow", "keras", "tf_keras"})


def subject_of(x: Any, example_inputs: tuple[Any, ...]) -> Subject:
    subject: Subject | None = None
    if isinstance(x, str | os.PathLike):
        subject = File(Path(x))
    elif getattr(getattr(x, "DESCRIPTOR", None), "name", None) in ("GraphDef", "MetaGraphDef"):
        subject = Message(x)
    elif comes_from_tensorflow(x):
        from ._tensorflow import callable_subject, graph_subject

        if traced := callable_subject(x, example_inputs):
            return traced
        subject = graph_subject(x)
    if subject is None:
        advice = "; wrap it in tf.function" if callable(x) else ""
        raise TypeError(f"passlens takes {KINDS}, and not a {type(x).__name__}{advice}")
    if example_inputs:
        raise TypeError(f"only a function or a model takes example inputs, and {subject.name} does not")
    return subject
