"""Python imports this as it starts, in a program that `passlens capture` runs.

TensorFlow's dumps have no names and no source lines, so this notes those beside them. It also keeps the dumps switched
on in a program that sets TensorFlow's variables itself. It must never change what the program does, so it imports
nothing that the program has not, and it drops its own errors.

src/formats/dump_folder/capture/files.rs describes the notes.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import inspect
import itertools
import json
import os
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

CAPTURE = os.environ.get("PASSLENS_CAPTURE", "")
HERE = os.path.dirname(os.path.abspath(__file__))
FRAMEWORKS = ("keras", "tf_keras", "tensorflow")
# A program that builds a new graph for each step would otherwise fill the disk with notes.
MOST_NOTES = 100_000

file_numbers = itertools.count()
noted: set[str] = set()
# By the graph of a session: how many of its ops have been noted.
ops_noted: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
runs_noted: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()
real_putenv = os.putenv


def folder() -> str:
    return os.path.join(CAPTURE, f"process-{os.getpid()}")


def append(name: str, content: bytes) -> None:
    os.makedirs(folder(), exist_ok=True)
    with open(os.path.join(folder(), name), "ab") as file:
        file.write(content)


def note(**fields: Any) -> None:
    line = json.dumps(fields) + "\n"
    if line not in noted and len(noted) < MOST_NOTES:
        noted.add(line)
        append("notes.jsonl", line.encode())


def for_capture(name: str, value: str) -> str:
    """What TensorFlow is to see when the program sets a variable. src/external/capture/ sets the first values."""
    if name == "TF_DUMP_GRAPH_PREFIX":
        return folder()
    if name == "TF_DUMP_GRAPH_FMT":
        return "BIN"
    if name == "TF_CPP_VMODULE":
        return f"meta_optimizer=4,{value}"
    if name == "TF_CPP_MIN_LOG_LEVEL":
        return value if value in ("2", "3") else "1"
    # A value that does not start like a flag names a file of flags.
    if name == "TF_XLA_FLAGS" and value.strip()[:1] in ("", "-"):
        with contextlib.suppress(OSError):
            note(kind="xla_flags", value=value)
        return f"{value} --tf_xla_clustering_debug"
    return value


def putenv(name: Any, value: Any) -> None:
    real_putenv(name, for_capture(os.fsdecode(name), os.fsdecode(value)))


def follow(owner: Any, name: str, observe: Callable[..., None], is_before: bool = False) -> None:
    """After each call of a function, or before it, calls `observe` with the result, if any, and the arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def observed(*args: Any, **kwargs: Any) -> Any:
        result = None if is_before else original(*args, **kwargs)
        with contextlib.suppress(Exception):
            observe(result, *args, **kwargs)
        return original(*args, **kwargs) if is_before else result

    # Keras reads the signatures of constructors.
    setattr(observed, "__signature__", inspect.signature(original))  # noqa: B010
    setattr(owner, name, observed)


def note_stacks(function: str, debug_info: Any) -> None:
    file = f"{next(file_numbers)}.debug"
    append(file, debug_info.SerializeToString())
    note(kind="function", name=function, file=file)


def note_function(function: Any, *_: Any, **__: Any) -> None:
    note_stacks(os.fsdecode(function.name), function.graph_debug_info)


def note_run(_: Any, session: Any, _handle: Any, targets: Any, fetches: Any, feeds: Any, *__: Any) -> None:
    """A session optimizes its graph once for each set of feeds and fetches."""
    ops = [*targets, *(tensor.op for tensor in fetches)]
    names = sorted({op.name for op in ops})
    fed = sorted(getattr(tensor, "deref", lambda tensor=tensor: tensor)().op.name for tensor in feeds)
    known_runs = runs_noted.setdefault(session, set())
    if repr((names, fed)) in known_runs:
        return
    known_runs.add(repr((names, fed)))
    name = f"session.run({ops[0].name}{', …' * (len(names) > 1)})"
    note(kind="run", name=name, fetches=names, feeds=fed, started=time.time())

    graph = session.graph
    known = ops_noted.get(graph, 0)
    if graph.version > known:
        ops_noted[graph] = graph.version
        new_ops = [("", op) for op in graph.get_operations()[known:]]
        interpolation = sys.modules["tensorflow.python.framework.error_interpolation"]
        note_stacks("", interpolation.create_graph_debug_info_def(new_ops))


def note_layer(_: Any, layer: Any, *__: Any, **___: Any) -> None:
    """Notes the innermost line outside of Keras, and outside of the layer's own constructors."""
    frame = inspect.currentframe()
    while frame is not None:
        code = frame.f_code
        is_framework = frame.f_globals.get("__name__", "").partition(".")[0] in (*FRAMEWORKS, __name__)
        if not is_framework and frame.f_locals.get("self") is not layer:
            note(kind="layer", name=layer.name, file=code.co_filename, line=frame.f_lineno, function=code.co_name)
            return
        frame = frame.f_back


# By module: what to do once it has been imported.
HOOKS: dict[str, Callable[[Any], None]] = {
    "tensorflow.python.eager.polymorphic_function.atomic_function": lambda module: follow(
        module, "from_func_graph", note_function
    ),
    "tensorflow.python.client.session": lambda module: follow(module.BaseSession, "_do_run", note_run, is_before=True),
    "keras.src.ops.operation": lambda module: follow(module.Operation, "__init__", note_layer),
    "tf_keras.src.engine.base_layer": lambda module: follow(module.Layer, "_init_set_name", note_layer),
}


class HookFinder:
    """Finds no module itself. It lets the others find those in HOOKS, and follows their loading."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        hook = HOOKS.pop(name, None)
        spec = importlib.util.find_spec(name) if hook else None
        if hook and spec and spec.loader:
            with contextlib.suppress(Exception):
                follow(spec.loader, "exec_module", lambda _, module: hook(module) if module.__name__ == name else None)
        return spec


def dump_here() -> None:
    """TensorFlow numbers its dumps within a process, so two processes cannot share a folder."""
    noted.clear()
    real_putenv("TF_DUMP_GRAPH_PREFIX", folder())


def import_the_one_that_this_hides() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = this


if CAPTURE:
    dump_here()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=dump_here)
    setattr(os, "putenv", putenv)  # noqa: B010
    sys.meta_path.insert(0, HookFinder())
    # A parent that has set these itself hands on its own values, and not those that TensorFlow saw.
    for variable in ("TF_DUMP_GRAPH_FMT", "TF_CPP_VMODULE", "TF_CPP_MIN_LOG_LEVEL", "TF_XLA_FLAGS"):
        inherited = os.environ.get(variable, "")
        if "clustering_debug" not in inherited and "meta_optimizer=4" not in inherited:
            putenv(variable, inherited)
import_the_one_that_this_hides()
