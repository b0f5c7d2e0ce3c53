"""Calls the op of one step of a pipeline again, from what its Python object holds."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.data.util import nest

ops = tf.raw_ops


def held(dataset: Any, names: str) -> dict[str, Any]:
    """The arguments of a step's op that the Python object keeps under their own names."""
    return {name: getattr(dataset, f"_{name}") for name in names.split()}


def calling(wrapper: Any, key: str = "f") -> dict[str, Any]:
    return {key: wrapper.function, "other_arguments": wrapper.function.captured_inputs}


def mapping(dataset: Any) -> dict[str, Any]:
    return {**calling(dataset._map_func), **held(dataset, "use_inter_op_parallelism preserve_cardinality")}


def padding(dataset: Any) -> dict[str, Any]:
    shapes = [tf.convert_to_tensor(shape, tf.int64) for shape in nest.flatten(dataset._padded_shapes)]
    return {"padded_shapes": shapes, "padding_values": nest.flatten(dataset._padding_values)}


def fused(dataset: Any) -> dict[str, Any]:
    settings = {name: getattr(dataset, f"_{name}_t") for name in ("batch_size", "num_parallel_calls", "drop_remainder")}
    return settings | {"preserve_cardinality": True}


# By the name of the Python class: the op, and its arguments other than its sources and what it declares.
STEPS: dict[str, tuple[str, Callable[[Any], dict[str, Any]]]] = {
    "_MapDataset": ("MapDataset", lambda d: mapping(d) | held(d, "force_synchronous")),
    "_ParallelMapDataset": (
        "ParallelMapDatasetV2",
        lambda d: mapping(d) | held(d, "num_parallel_calls deterministic use_unbounded_threadpool"),
    ),
    "_BatchDataset": ("BatchDatasetV2", lambda d: held(d, "batch_size drop_remainder")),
    "_ParallelBatchDataset": (
        "ParallelBatchDataset",
        lambda d: held(d, "batch_size drop_remainder num_parallel_calls deterministic"),
    ),
    "_PaddedBatchDataset": ("PaddedBatchDatasetV2", lambda d: held(d, "batch_size drop_remainder") | padding(d)),
    "_MapAndBatchDataset": ("MapAndBatchDataset", lambda d: calling(d._map_func) | fused(d)),
    "_UniqueDataset": ("UniqueDataset", lambda d: {}),
    "_DirectedInterleaveDataset": ("DirectedInterleaveDataset", lambda d: held(d, "stop_on_empty_dataset")),
    "_UnbatchDataset": ("UnbatchDataset", lambda d: {}),
    "_ShuffleDataset": (
        "ShuffleDatasetV3",
        lambda d: (
            held(d, "buffer_size seed seed2 reshuffle_each_iteration") | {"seed_generator": ops.DummySeedGenerator()}
        ),
    ),
    "CacheDataset": ("CacheDatasetV2", lambda d: held(d, "filename") | {"cache": ops.DummyMemoryCache()}),
    "_RepeatDataset": ("RepeatDataset", lambda d: held(d, "count")),
    "_TakeDataset": ("TakeDataset", lambda d: held(d, "count")),
    "_SkipDataset": ("SkipDataset", lambda d: held(d, "count")),
    "_ShardDataset": ("ShardDataset", lambda d: held(d, "num_shards index")),
    "_FilterDataset": ("FilterDataset", lambda d: calling(d._predicate, "predicate")),
    "_TakeWhileDataset": ("TakeWhileDataset", lambda d: calling(d._predicate, "predicate")),
    "_PrefetchDataset": ("PrefetchDataset", lambda d: held(d, "buffer_size")),
    "_AssertCardinalityDataset": ("AssertCardinalityDataset", lambda d: {"cardinality": d._expected_cardinality}),
    "_IgnoreErrorsDataset": ("IgnoreErrorsDataset", lambda d: {}),
    "_ZipDataset": ("ZipDataset", lambda d: {}),
    "_ConcatenateDataset": ("ConcatenateDataset", lambda d: {}),
    "_FlatMapDataset": ("FlatMapDataset", lambda d: calling(d._map_func)),
    "_InterleaveDataset": ("InterleaveDataset", lambda d: calling(d._map_func) | held(d, "cycle_length block_length")),
    "_ParallelInterleaveDataset": (
        "ParallelInterleaveDatasetV4",
        lambda d: (
            calling(d._map_func)
            | held(d, "cycle_length block_length buffer_output_elements prefetch_input_elements num_parallel_calls")
            # The object forgets what it was given. A fixed order is right in either case.
            | {"deterministic": "true"}
        ),
    ),
}

# These change no element. The options of all steps are merged, and are set again at the end.
TRANSPARENT = ("_OptionsDataset", "_RestructuredDataset")


def upstream(dataset: Any) -> Iterator[Any]:
    """The dataset and all that it reads, each once."""
    waiting, seen = [dataset], set()
    while waiting:
        current = waiting.pop()
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            waiting += current._inputs()


def op_and_arguments(dataset: Any) -> tuple[str, dict[str, Any]] | None:
    """`None` for a step that is not listed, or that this version of TensorFlow keeps in another way."""
    if type(dataset).__name__ not in STEPS:
        return None
    op, arguments = STEPS[type(dataset).__name__]
    try:
        # Some steps cannot be given a name, and so lack the metadata.
        declared = dataset._common_args if hasattr(dataset, "_name") else dataset._flat_structure
        accepted = inspect.signature(getattr(ops, op)).parameters
        return op, arguments(dataset) | {key: value for key, value in declared.items() if key in accepted}
    except AttributeError:
        return None


def call(op: str, sources: list[Any], arguments: dict[str, Any]) -> Any:
    if op == "ZipDataset":
        return ops.ZipDataset(input_datasets=sources, **arguments)
    if op == "DirectedInterleaveDataset":
        return ops.DirectedInterleaveDataset(
            selector_input_dataset=sources[0], data_input_datasets=sources[1:], **arguments
        )
    inputs = dict(zip(("input_dataset", "another_dataset"), sources, strict=False))
    return getattr(ops, op)(**inputs, **arguments)
