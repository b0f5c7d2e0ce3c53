"""Finds the steps of a pipeline that hold on to an outcome of chance.

A copy of such a step would draw anew. The user's other datasets read the original, so a split by `take` and `skip`
would overlap, and labels would no longer match their inputs.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tensorflow.python.framework import op_def_registry

from . import steps

# By the name of the Python class.
FIXED_SOURCES = (
    "CsvDataset",
    "FixedLengthRecordDataset",
    "RangeDataset",
    "SparseTensorSliceDataset",
    "TFRecordDataset",
    "TensorDataset",
    "TensorSliceDataset",
    "TextLineDataset",
)
# TensorFlow calls these ops stateful, but they give the same in each epoch.
STEADY_OPS = ("Assert", "CheckNumerics", "LookupTable", "ReadFile", "ReadVariableOp", "ResourceGather", *FIXED_SOURCES)
CALLS = ("StatefulPartitionedCall", "If", "Case", "While")


def why_irreplaceable(dataset: Any) -> str | None:
    """What a step holds that a copy would not, as a clause."""
    if is_shuffle(dataset) and not dataset._reshuffle_each_iteration and is_unseeded(dataset):
        return "it keeps one order, for which it has no seed. Give it a seed, or shuffle before you map"
    if type(dataset).__name__ == "CacheDataset" and may_vary(dataset):
        return "it keeps elements, or an order, that may differ from epoch to epoch. Vectorize before you cache"
    return None


def is_shuffle(dataset: Any) -> bool:
    return type(dataset).__name__ == "_ShuffleDataset"


def is_unseeded(shuffle: Any) -> bool:
    return int(shuffle._seed) == 0 and int(shuffle._seed2) == 0


def may_vary(cache: Any) -> bool:
    """Whether two epochs of a cache's source may differ. A step that is not known may do anything."""
    if cache.options().deterministic is False:
        return True
    for dataset in steps.upstream(cache):
        name = type(dataset).__name__
        is_known = name in steps.STEPS or name in steps.TRANSPARENT or name.strip("_").startswith(FIXED_SOURCES)
        # A parallel interleave forgets whether it was asked for a fixed order.
        has_loose_order = name == "_ParallelInterleaveDataset" or getattr(dataset, "_deterministic", None) == "false"
        if not is_known or has_loose_order or (is_shuffle(dataset) and dataset._reshuffle_each_iteration):
            return True
        if any(op_may_vary(op) for op in ops_called_by(dataset)):
            return True
    return False


def ops_called_by(dataset: Any) -> Iterator[str]:
    for wrapper in dataset._functions():
        graph_def = wrapper.function.graph.as_graph_def()
        yield from (node.op for node in graph_def.node)
        for function in graph_def.library.function:
            yield from (node.op for node in function.node_def)


def op_may_vary(op: str) -> bool:
    signature = op_def_registry.get(op)
    is_stateful = signature is not None and signature.is_stateful
    return op.startswith("Shuffle") or (is_stateful and op not in CALLS and not op.startswith(STEADY_OPS))
