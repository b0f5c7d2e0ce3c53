"""Runs a graph in a session, on seeded or given inputs."""

from __future__ import annotations

import os
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from protocol import Failure, Json

Values = dict[str, Any]

OPEN_BATCH, OPEN_SIZE = 2, 64
# Whether the CPU stands in for the devices that a graph names.
STANDS_IN = "PASSLENS_STAND_IN" in os.environ


class CannotRun(Failure):
    """TensorFlow refuses one side."""

    def __init__(self, side: str, cause: str) -> None:
        super().__init__(f"{side}: {cause}")
        self.cause = cause


def node_of(error: Exception) -> str | None:
    """The innermost node that the error names."""
    for pattern in (
        r"\{\{node ([^}\s]+)\}\}",
        r"Detected at node '?([^'\s]+)",
        r"[Oo]peration '?([\w./-]+)",
        r"[Nn]ode '([^']+)'",
    ):
        if found := re.search(pattern, str(error)):
            return found[1]
    return getattr(getattr(error, "node_def", None), "name", None)


def cause_of(error: Exception) -> str:
    """TensorFlow's messages quote whole nodes and stack traces."""
    if unknown := re.search(r"Op type not registered '(\w+)'", str(error)):
        hint = "; export clusters with emit=call, or take a step before them"
        return f"it has no op {unknown[1]}" + hint * (unknown[1] in ("TRTEngineOp", "NGraphEncapsulate"))
    lines = [line.strip() for line in str(getattr(error, "message", error)).splitlines()]
    noise = re.compile(r"Graph execution error|Detected at node|File |Node: |Traceback|$")
    return next((line for line in lines if not noise.match(line)), type(error).__name__)[:500]


class Runner:
    """A graph in a session of its own, set up as a loader would."""

    def __init__(self, side: Json, path: str, pipeline: bool = False, optimizes: bool = False) -> None:
        self.name = side["name"]
        self.assets = side["assets"]
        self.graph_def = tf.GraphDef.FromString(Path(path).read_bytes())
        config = tf.ConfigProto(allow_soft_placement=STANDS_IN)
        # In a comparison, Grappler would hide the very differences that are to be shown.
        config.graph_options.rewrite_options.disable_meta_optimizer = not optimizes
        if pipeline:  # a dataset that is folded into a constant cannot be read back
            config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
        self.session = tf.Session(graph=tf.Graph(), config=config)
        if not pipeline:
            self.attempt("load", lambda: self.load(side))

    def attempt(self, verb: str, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except (tf.errors.OpError, ValueError, TypeError, KeyError) as error:
            node = node_of(error) or self.node_with_unknown_op(error)
            subject = f"`{node}`" if node else "it"
            raise CannotRun(self.name, f"TensorFlow cannot {verb} {subject}: {cause_of(error)}") from error

    def node_with_unknown_op(self, error: Exception) -> str | None:
        return next((node.name for node in self.graph_def.node if f"not registered '{node.op}'" in str(error)), None)

    def load(self, side: Json) -> None:
        if STANDS_IN:
            for node in self.graph_def.node:
                node.device = ""
        with self.session.graph.as_default():
            tf.set_random_seed(0)
            tf.import_graph_def(self.graph_def, name="")
        if side["restore"]:
            restore, filename, prefix = side["restore"]
            self.session.run(restore, {**self.assets, filename: prefix})
        for name in side["assignments"] + side["initializers"]:
            self.session.run(name.split(":")[0], self.assets)

    def run(self, fetches: list[str], feeds: Values, **tracing: Any) -> Values:
        names = {op.name for op in self.session.graph.get_operations()}
        own = {name: value for name, value in feeds.items() if name.rsplit(":", 1)[0] in names}
        self.feeds = {**self.assets, **own}
        values = self.attempt("run", lambda: self.session.run(fetches, self.feeds, **tracing))
        return dict(zip(fetches, values, strict=True))

    def seconds(self, fetches: list[str]) -> float:
        """Of a run on the feeds that it had last."""
        return median_seconds(lambda: self.attempt("run", lambda: self.session.run(fetches, self.feeds)))


def median_seconds(work: Callable[[], Any]) -> float:
    times: list[float] = []
    while len(times) < 25 and sum(times) < 2:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def seeded(feed: Json, random: Any) -> Any:
    """Small positive numbers suit logarithms and indices alike, and an empty string is a valid tf.Example."""
    sizes = [size if size >= 0 else OPEN_SIZE if axis else OPEN_BATCH for axis, size in enumerate(feed["shape"] or [])]
    if feed["dtype"] == "string":
        return np.full(sizes, feed["bound"][0].encode() if feed["bound"] else b"", object)
    if feed["dtype"] in ("unknown", "resource", "variant"):
        raise Failure(f"no value can be made up for {feed['tensor']}, whose dtype is {feed['dtype']}")
    dtype = tf.as_dtype(feed["dtype"])
    if feed["bound"] is not None:
        return np.resize(np.array(feed["bound"], float if dtype.is_floating else int), sizes).astype(
            dtype.as_numpy_dtype
        )
    if dtype.is_floating or dtype.is_complex:
        return np.asarray(random.uniform(0, 1, sizes)).astype(dtype.as_numpy_dtype)
    return np.asarray(random.integers(0, 256 if feed["dtype"] == "uint8" else 2, sizes)).astype(dtype.as_numpy_dtype)


def given(feeds: list[Json], path: str) -> Values:
    try:
        with np.load(path) as stored:
            arrays = dict(stored)
    except Exception as error:  # NumPy and zipfile raise many kinds
        raise Failure(f"{path}: cannot read it as a .npz, which numpy.savez writes: {error}") from error
    names = {
        name: feed["tensor"]
        for feed in feeds
        for name in (feed["key"], feed["tensor"].removesuffix(":0"), feed["tensor"])
    }
    if len(feeds) == 1:
        names["arr_0"] = feeds[0]["tensor"]
    if unknown := sorted(arrays.keys() - names.keys()):
        known = ", ".join(feed["key"] or feed["tensor"] for feed in feeds) or "none"
        raise Failure(f"{path}: `{unknown[0]}` is no feed (the feeds are {known})")
    return {names[name]: value for name, value in arrays.items()}


def feeds_of(job: Json, random: Any) -> tuple[Values, Values]:
    """A value for every feed, and those of them that the user has given."""
    stored = given(job["feeds"], job["inputs"]) if job["inputs"] else {}
    made_up = {feed["tensor"]: seeded(feed, random) for feed in job["feeds"] if feed["tensor"] not in stored}
    return made_up | stored, stored
