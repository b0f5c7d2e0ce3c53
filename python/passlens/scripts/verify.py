"""Runs two graphs for `passlens verify`, and measures how far they differ.

src/external/tensorflow/job.rs describes the job, and outcome.rs the answer.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from protocol import Failure, Json
from runner import CannotRun, Runner, Values, feeds_of, median_seconds, seeded

TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 1e-4, "complex64": 1e-4}
ELEMENTS = 100  # of a pipeline
TENSORS_AT_ONCE = 64


class Stuck(Exception):
    """For each side, why it does not run, or None if it does."""

    def __init__(self, causes: list[str | None]) -> None:
        super().__init__()
        self.causes = causes


def for_both(sides: list[Json], work: Callable[[Json], Any]) -> list[Any]:
    """Tries the second side also if the first fails, since the verdict depends on both."""
    results: list[Any] = []
    causes: list[str | None] = []
    for side in sides:
        try:
            results.append(work(side))
            causes.append(None)
        except CannotRun as error:
            causes.append(error.cause)
    if any(causes):
        raise Stuck(causes)
    return results


def compare(name: str, a: Any, b: Any, tolerance: float | None) -> Json:
    a, b = np.asarray(a), np.asarray(b)
    result = {"name": name, "agrees": False, "mismatch": None, "difference": 0.0, "relative": 0.0, "tolerance": 0.0}
    is_text = a.dtype.kind in "OSU" or a.dtype.names is not None
    if a.shape != b.shape or not is_text and a.dtype != b.dtype:
        return {**result, "mismatch": f"{a.dtype} {list(a.shape)} against {b.dtype} {list(b.shape)}"}
    if is_text:
        unequal = int(np.sum(a != b))
        return {
            **result,
            "agrees": not unequal,
            "mismatch": f"{unequal} of {a.size} elements are unequal" if unequal else None,
        }
    if tolerance is None:
        tolerance = 0.0 if a.dtype.kind in "biu" else TOLERANCES.get(a.dtype.name, 1e-9)
    is_exact = np.array_equal(a, b)
    a, b = (value.astype(complex if value.dtype.kind == "c" else float) for value in (a, b))
    finite = np.isfinite(a) & np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return {**result, "mismatch": "the NaNs or infinities are not the same"}
    difference = min(float(np.abs(a[finite] - b[finite]).max(initial=0)), sys.float_info.max)
    relative = difference / float(np.maximum(np.abs(a[finite]), np.abs(b[finite])).max(initial=sys.float_info.min))
    agrees = is_exact or 0 < tolerance >= relative or not finite.all() and difference == 0
    return {**result, "agrees": bool(agrees), "difference": difference, "relative": relative, "tolerance": tolerance}


def compare_all(a: Values, b: Values, tolerance: float | None) -> list[Json]:
    return [compare(name, a[name], b[name], tolerance) for name in a]


def in_any_layout(name: str, a: Any, b: Any, tolerance: float | None) -> Json:
    """The best that any order of b's axes gives. A broadcast operand may also have gained axes of size 1."""
    a, b = np.asarray(a), np.asarray(b)
    best = compare(name, a, b, tolerance)
    a, b = a.squeeze(), b.squeeze()
    for order in itertools.permutations(range(b.ndim)) if b.ndim <= 6 and not best["agrees"] else ():
        if b.transpose(order).shape == a.shape:
            tried = compare(name, a, b.transpose(order), tolerance)
            best = min(best, tried, key=lambda own: (not own["agrees"], own["mismatch"] is not None, own["relative"]))
    return best


def fetchable(runners: list[Runner], names: list[str], feeds: Values) -> Iterator[tuple[str, Any, Any]]:
    """Leaves out the tensors in a branch that is not taken."""
    try:
        a, b = (runner.run(names, feeds) for runner in runners)
    except Failure:
        if len(names) > 1:
            yield from fetchable(runners, names[: len(names) // 2], feeds)
            yield from fetchable(runners, names[len(names) // 2 :], feeds)
    else:
        yield from ((name, a[name], b[name]) for name in names)


def first_difference(job: Json, feeds: Values) -> Json | None:
    runners = [Runner(side, side["inlined"] or side["graph"]) for side in job["sides"]]
    for start in range(0, len(job["common"]), TENSORS_AT_ONCE):
        for name, a, b in fetchable(runners, job["common"][start : start + TENSORS_AT_ONCE], feeds):
            if not (compared := in_any_layout(name, a, b, job["tolerance"]))["agrees"]:
                return compared
    return None


def verify_graphs(job: Json) -> Json:
    fetches, tolerance, random = job["fetches"], job["tolerance"], np.random.default_rng(job["seed"])
    feeds, stored = feeds_of(job, random)

    def start(side: Json) -> tuple[Runner, Values]:
        runner = Runner(side, side["graph"])
        return runner, runner.run(fetches, feeds)

    runners, (a, b) = zip(*for_both(job["sides"], start), strict=True)
    outputs = compare_all(a, b, tolerance)
    seconds = [runner.seconds(fetches) for runner in runners]

    def moves(other: Values) -> bool:
        return not all(output["agrees"] for output in compare_all(a, runners[0].run(fetches, other), tolerance))

    agrees = all(output["agrees"] for output in outputs)
    is_insensitive = False
    if agrees and feeds:
        others = {
            feed["tensor"]: seeded({**feed, "shape": np.shape(feeds[feed["tensor"]])}, random) for feed in job["feeds"]
        }
        try:
            is_insensitive = not moves(others)
        except Failure:  # only the given inputs are valid, so the outputs do depend on them
            is_insensitive = False
    sources = [job["inputs"]] * bool(stored) + ["seeded inputs"] * (len(feeds) > len(stored))
    return {
        "inputs": " and ".join(sources) or "no inputs",
        "outputs": outputs,
        "seconds": seconds,
        "is_insensitive": is_insensitive,
        "is_random": not agrees and moves(feeds),
        "first_difference": None if agrees else first_difference(job, feeds),
    }


class Pipeline(Runner):
    """A dataset as DatasetToGraphV2 saves it."""

    def __init__(self, side: Json, described: Any) -> None:
        super().__init__(side, side["graph"], pipeline=True)
        types = [tf.as_dtype(dtype) for dtype in described["output_types"].list.type]
        form = {"output_types": types, "output_shapes": [tf.TensorShape(None)] * len(types)}
        with self.session.graph.as_default():
            dataset = tf.raw_ops.DatasetFromGraph(graph_def=self.graph_def.SerializeToString())
            iterator = tf.raw_ops.IteratorV2(shared_name="", container="", **form)
            self.start = tf.raw_ops.MakeIterator(dataset=dataset, iterator=iterator)
            self.next = tf.raw_ops.IteratorGetNext(iterator=iterator, **form)

    def first_elements(self) -> Iterator[list[Any]]:
        self.session.run(self.start)
        try:
            for _ in range(ELEMENTS):
                yield self.session.run(self.next)
        except tf.errors.OutOfRangeError:
            return

    def elements(self) -> list[list[Any]]:
        elements: list[list[Any]] = self.attempt("run", lambda: list(self.first_elements()))
        return elements


def compare_elements(a: list[list[Any]], b: list[list[Any]], tolerance: float | None) -> list[Json]:
    found = [
        compare(f"component {index} of element {number}", x, y, tolerance)
        for number, pair in enumerate(zip(a, b, strict=False))
        for index, (x, y) in enumerate(zip(*pair, strict=False))
    ]
    return found + [compare("the number of elements", len(a), len(b), 0)] * (len(a) != len(b) or not found)


def verify_pipelines(job: Json) -> Json:
    nodes = {node.name: node for node in tf.GraphDef.FromString(Path(job["sides"][0]["graph"]).read_bytes()).node}
    described = nodes[job["pipeline"]].attr
    if "Toutput_types" in described:
        described = {"output_types": described["Toutput_types"]}

    def start(side: Json) -> tuple[Pipeline, list[list[Any]]]:
        runner = Pipeline(side, described)
        return runner, runner.elements()

    runners, (a, b) = zip(*for_both(job["sides"], start), strict=True)
    outputs = compare_elements(a, b, job["tolerance"])
    first = next((output for output in outputs if not output["agrees"]), None)
    again = compare_elements(a, runners[0].elements(), job["tolerance"]) if first else []
    return {
        "inputs": f"the first {len(a)} elements",
        "outputs": outputs,
        "seconds": [median_seconds(runner.elements) for runner in runners],
        "is_insensitive": False,
        "is_random": not all(output["agrees"] for output in again),
        "first_difference": first,
    }


def answer(job: Json) -> Json:
    tf.disable_eager_execution()
    has_gpu = bool(tf.config.list_physical_devices("GPU"))
    try:
        outcome = verify_pipelines(job) if job["pipeline"] else verify_graphs(job)
    except Stuck as stuck:
        return {"stuck": {"causes": stuck.causes, "has_gpu": has_gpu}}
    return {"compared": {**outcome, "version": tf.__version__, "has_gpu": has_gpu}}
