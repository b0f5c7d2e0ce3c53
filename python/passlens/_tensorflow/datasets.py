"""A `tf.data` pipeline, as the graph that would build it again.

Serializing a dataset would copy its tensors, variables and tables. So its steps are called once more, in a graph, on
what the Python objects hold. A source is captured whole, and so is a step that `steps.py` does not know or
that `chance.py` forbids to copy.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf

from .._command import Error, Options
from . import chance, steps
from .traces import Trace

# Small captured tensors, such as sizes and seeds, are written into the graph.
CONSTANT_BYTES = 1 << 20
# What lies further up counts as a source.
MOST_STEPS = 200
MAPS = ("MapDataset", "ParallelMapDataset", "MapAndBatchDataset")


@dataclass
class Step:
    dataset: Any
    # The names of its node, and of the nodes of its sources.
    node: str
    sources: list[str]


def can_be_rebuilt(dataset: Any) -> bool:
    """Inside a `tf.function` or a `tf.Graph`, a dataset has no values yet."""
    return isinstance(dataset, tf.data.Dataset) and bool(tf.executing_eagerly())


class Pipeline:
    name = "the dataset"

    def __init__(self, dataset: Any) -> None:
        if not can_be_rebuilt(dataset):
            raise Error("a dataset can only be read in eager execution; pass the function or the graph that builds it")
        self.dataset = dataset
        # Each comes after its sources.
        self.steps: list[Step] = []
        # What the binary cannot see, and so cannot say.
        self.notes: list[str] = []
        rebuilt = tf.compat.v1.wrap_function(lambda: self.rebuild(dataset, 0), [])
        self.trace = Trace(rebuilt, "dataset", CONSTANT_BYTES)

    def rebuild(self, dataset: Any, depth: int) -> Any:
        while type(dataset).__name__ in steps.TRANSPARENT:
            (dataset,) = dataset._inputs()
        with tf.init_scope():
            irreplaceable = chance.why_irreplaceable(dataset) if hides_a_map(dataset) else None
        sources = []
        if depth < MOST_STEPS and not irreplaceable and (step := steps.op_and_arguments(dataset)):
            op, arguments = step
            sources = [self.rebuild(source, depth + 1) for source in dataset._inputs()]
            variant = steps.call(op, sources, arguments)
        else:
            variant = declared_source(dataset)
            if hides_a_map(dataset) and dataset._inputs():
                because = irreplaceable or "the package cannot build it again. Apply passlens.vectorize before it"
                self.notes.append(f"Maps above `{variant.op.name}` are left alone, because {because}.")
        self.steps.append(Step(dataset, variant.op.name, [source.op.name for source in sources]))
        return variant

    def write(self, folder: Path, options: Options, with_weights: bool) -> tuple[Path, Options]:
        return self.trace.write(folder, options, with_weights)

    def read(self, result: Path) -> Any:
        graph_def = tf.compat.v1.GraphDef.FromString(result.read_bytes())
        unchanged = self.unchanged_steps(graph_def)
        if self.steps[-1].node in unchanged:
            return self.dataset
        # Those go on as the objects that they are, with what they have cached or shuffled so far.
        self.trace.live |= {node: tf.data.experimental.to_variant(dataset) for node, dataset in unchanged.items()}
        (variant,) = self.trace.imported(graph_def)()

        dataset = tf.data.experimental.from_variant(variant, self.dataset.element_spec)
        # The original keeps its generators and its Python callbacks alive.
        dataset.original = self.dataset
        cardinality = self.dataset.cardinality()
        if cardinality != dataset.cardinality() and cardinality != tf.data.UNKNOWN_CARDINALITY:
            dataset = dataset.apply(tf.data.experimental.assert_cardinality(cardinality))
        dataset = dataset.with_options(self.dataset.options())
        # Keras's loaders add attributes such as `class_names`.
        vars(dataset).update({name: value for name, value in vars(self.dataset).items() if not name.startswith("_")})
        return dataset

    def unchanged_steps(self, graph_def: Any) -> dict[str, Any]:
        """By node: the datasets that the passes have left alone, with all that is above them."""
        nodes = {node.name: node for node in graph_def.node}
        functions = {function.signature.name: function for function in graph_def.library.function}
        originals = self.trace.graph_def.library.function
        has_edited_function = any(functions.get(each.signature.name, each) != each for each in originals)
        unchanged = {}
        for step in self.steps:
            node = self.trace.nodes[step.node]
            may_run_edited = has_edited_function and ("Interleave" in node.op or "FlatMap" in node.op)
            if nodes.get(step.node) == node and not may_run_edited and all(name in unchanged for name in step.sources):
                unchanged[step.node] = step.dataset
        return unchanged


def declared_source(dataset: Any) -> Any:
    """A node that stands for a live dataset, and declares its elements. An `OptionsDataset` does nothing else."""
    shapes = dataset._flat_shapes
    if hides_a_map(dataset):
        # A map may claim any shape with `set_shape`, and the binary cannot check one that it does not see.
        shapes = [tf.TensorShape(None)] * len(shapes)
    return tf.raw_ops.OptionsDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        serialized_options="",
        output_types=dataset._flat_types,
        output_shapes=shapes,
        name=type(dataset).__name__.strip("_"),
    )


def hides_a_map(dataset: Any) -> bool:
    for current in steps.upstream(dataset):
        ops = [op.type for wrapper in current._functions() for op in wrapper.function.graph.get_operations()]
        if any(name.startswith(MAPS) for name in [type(current).__name__.strip("_"), *ops]):
            return True
    return False
