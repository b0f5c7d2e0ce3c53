"""Runs a tf.data pipeline through passlens and back into TensorFlow.

These tests need eager execution, which those in tests/tensorflow switch off, so they run in a process of their own.
"""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import tensorflow as tf

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PASSLENS", ROOT / "target/debug/passlens")).resolve()
MANUAL = (ROOT / "docs/vectorize.md").read_text()
# test_everyday.py has the cases for these, and test_rules.py those for all other ops with a rule.
OPS_WITH_STATE = (
    "Assert",
    "CheckNumerics",
    "LookupTableFindV2",
    "RandomStandardNormal",
    "RandomUniform",
    "RandomUniformInt",
    "ResourceGather",
    "TruncatedNormal",
)


@dataclass
class Vectorized:
    dataset: tf.data.Dataset
    graph: tf.compat.v1.GraphDef
    report: dict[str, Any]

    def codes(self, kind: str = "missed") -> list[str]:
        return [each["code"] for each in self.report["remarks"] if (each["pass"], each["kind"]) == ("vectorize", kind)]

    def per_element(self) -> list[str]:
        """The ops inside wrappers."""
        functions = {function.signature.name: function.node_def for function in self.graph.library.function}
        wrappers = [node for nodes in functions.values() for node in nodes if node.op == "MapDefun"]
        return sorted(node.op for wrapper in wrappers for node in functions[wrapper.attr["f"].func.name])


def graph_of(dataset: tf.data.Dataset) -> tf.compat.v1.GraphDef:
    variant = tf.data.experimental.to_variant(dataset)
    serialized = tf.raw_ops.DatasetToGraphV2(input_dataset=variant, external_state_policy=1)
    return tf.compat.v1.GraphDef.FromString(serialized.numpy())


def chain(graph: tf.compat.v1.GraphDef) -> str:
    """The ops from the source to the result."""
    nodes = {node.name: node for node in graph.node}
    node, ops = next(node for node in graph.node if node.op == "_Retval"), []
    while "Dataset" in (node := nodes[node.input[0].split(":")[0]]).op:
        ops.insert(0, node.op.replace("Dataset", ""))
    return " ".join(ops[1:])


def dataset_of(graph: tf.compat.v1.GraphDef, like: tf.data.Dataset) -> tf.data.Dataset:
    variant = tf.raw_ops.DatasetFromGraph(graph_def=graph.SerializeToString())
    return tf.data.experimental.from_variant(variant, like.element_spec)


def vectorize(dataset: tf.data.Dataset, *options: object, graph: tf.compat.v1.GraphDef | None = None) -> Vectorized:
    """`graph` replaces the dataset's own."""
    with tempfile.TemporaryDirectory() as folder:
        source, result, report = (Path(folder, name) for name in ("in.pb", "out.pb", "report.json"))
        source.write_bytes((graph or graph_of(dataset)).SerializeToString())
        command = [BINARY, "optimize", source, "-o", result, "--report", report, *map(str, options)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        optimized = tf.compat.v1.GraphDef.FromString(result.read_bytes())
        return Vectorized(dataset_of(optimized, dataset), optimized, json.loads(report.read_text()))


def only_refusal(dataset: tf.data.Dataset, code: str) -> dict[str, Any]:
    """Checks that the graph comes back unchanged, and returns the one remark with this code."""
    graph = graph_of(dataset)
    result = vectorize(dataset, graph=graph)
    assert result.graph == graph
    (remark,) = [remark for remark in result.report["remarks"] if remark["code"] == code]
    return remark


def assert_same_batches(got: tf.data.Dataset, wanted: tf.data.Dataset) -> None:
    batches = [tf.nest.flatten(list(dataset), expand_composites=True) for dataset in (got, wanted)]
    assert batches[1]
    for a, b in zip(*batches, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if a.dtype.is_floating or a.dtype.is_complex:
            np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)
        else:
            np.testing.assert_array_equal(a, b)
