"""The calls that users make."""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ._command import Error, Options, run, spell_setting
from ._report import Report
from ._subjects import File, Subject, subject_of
from ._window import Walk, can_open_window, open_window

# Only the window has these options.
WINDOW_OPTIONS = ("select", "present")


def show(x: Any, /, *example_inputs: Any, **options: Any) -> Walk | None:
    """Opens the window on `x`, and returns at once. In a notebook or with no display, returns a web page."""
    subject = subject_of(x, example_inputs)
    if not can_open_window():
        with tempfile.TemporaryDirectory(prefix="passlens-") as scratch:
            file, options = subject.write(Path(scratch), options, may_freeze(options))
            page = Path(scratch, "walk.html")
            page_options = {name: value for name, value in options.items() if name not in WINDOW_OPTIONS}
            run("render", file, {**page_options, "output": page}, subject.name)
            return Walk(page.read_text(encoding="utf-8"))

    folder = Path(tempfile.mkdtemp(prefix="passlens-"))
    try:
        # The user may choose any pass in the window.
        file, options = subject.write(folder, options, with_weights=True)
        if not file.exists():
            raise Error(f"{file}: no such file or folder")
        open_window(file, options, folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return None


def explain(x: Any, /, *example_inputs: Any, **options: Any) -> Report:
    """Runs the passes on `x`, and returns what they decided."""
    subject = subject_of(x, example_inputs)
    if hasattr(x, "element_spec") and "config" not in options:
        options = {"passes": "vectorize", **options}
    with tempfile.TemporaryDirectory(prefix="passlens-") as scratch:
        file, options = subject.write(Path(scratch), options, may_freeze(options) or wants_frozen(options))
        report = Path(scratch, "report.json")
        summary = run("explain", file, {**options, "report": report}, subject.name)
        summary = "\n".join([*getattr(subject, "notes", []), summary])
        return Report.from_json(summary, json.loads(report.read_bytes()))


def optimize(x: Any, /, *example_inputs: Any, **options: Any) -> Any:
    """Runs the passes on `x`, and returns the same kind of thing. A path needs `output=`, which is then returned."""
    subject = subject_of(x, example_inputs)
    if isinstance(subject, File):
        if options.get("output") is None:
            raise TypeError("to optimize a file, say where the result goes with output=")
        run("optimize", subject.path, options, subject.name)
        return Path(options["output"])
    if "output" in options:
        raise TypeError(f"output= is for files; for {subject.name} the result is returned")
    return optimized(subject, options)


def vectorize(dataset: Any, /, **options: Any) -> Any:
    """Returns a dataset with the same batches, whose maps run on whole batches where that is faster.

    A dataset that cannot be improved comes back as it is, and `explain(dataset)` says why.
    """
    if not hasattr(dataset, "element_spec"):
        raise TypeError(f"vectorize takes a tf.data.Dataset, and not a {type(dataset).__name__}")
    from ._tensorflow import datasets

    if not datasets.can_be_rebuilt(dataset):
        return dataset
    return optimized(subject_of(dataset, ()), {"passes": "vectorize", **options})


def plugin_library() -> Path:
    """The path of `libpasslens.so`, which TensorFlow can load as a Grappler plugin."""
    library = Path(__file__).with_name("libpasslens.so")
    if not library.exists():
        raise Error("only the package for Linux has libpasslens.so")
    return library


def optimized(subject: Subject, options: Options) -> Any:
    with tempfile.TemporaryDirectory(prefix="passlens-") as scratch:
        file, options = subject.write(Path(scratch), options, may_freeze(options))
        result = file.with_stem(f"{file.stem}-result")
        run("optimize", file, {**options, "output": result}, subject.name)
        return subject.read(result)


def wants_frozen(options: Options) -> bool:
    """Whether a backend runs that is given frozen graphs, so that the advice will try to freeze this one."""
    return any(backend in spell_setting(options.get("passes")) for backend in ("tensorrt", "ngraph"))


def may_freeze(options: Options) -> bool:
    """A config file may name any pass."""
    passes = spell_setting(options.get("passes"))
    return "freeze" in passes or "inference" in passes or options.get("config") is not None
