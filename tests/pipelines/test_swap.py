"""The datasets round a map function, each step on the way, and the manual's own lines."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from pipelines import BINARY, MANUAL, assert_same_batches, chain, graph_of, only_refusal, tf, vectorize

AUTOTUNE = tf.data.AUTOTUNE
WEIGHTS = tf.constant(np.arange(900, dtype="f").reshape(3, 300))
COUNT = tf.Variable(0.0)


def source():
    return tf.data.Dataset.from_tensor_slices(np.random.default_rng(0).random((7, 3), "f"))


def fused(dataset):
    return dataset.apply(tf.data.experimental.map_and_batch(lambda x: x @ WEIGHTS if x.shape.rank > 1 else x * 2, 3))


def in_python(dataset):
    return dataset.map(lambda x: tf.ensure_shape(tf.py_function(abs, [x], x.dtype), [3]))


def many_ops(x):
    for _ in range(60):
        x = tf.sin(x)
    return x


SWAPPED = {
    "plain": (lambda d: d.map(tf.exp).batch(3), "BatchV2 Map"),
    "remainder dropped": (lambda d: d.map(tf.exp).batch(3, True), "BatchV2 Map"),
    "parallel": (lambda d: d.map(tf.exp, 2).batch(3, num_parallel_calls=2), "ParallelBatch ParallelMapV2"),
    "prefetch": (lambda d: d.map(tf.exp).prefetch(5).batch(3), "BatchV2 Map Prefetch"),
    "fused": (fused, "BatchV2 ParallelMapV2"),
    "chain": (
        lambda d: fused(d.map(tf.exp).prefetch(1).map(lambda x: x[:2], AUTOTUNE)),
        "BatchV2 Map Prefetch ParallelMapV2 ParallelMapV2",
    ),
    "capture": (lambda d: d.map(lambda x: x[None] @ WEIGHTS).batch(3), "BatchV2 Map"),
    "structure": (lambda d: d.map(lambda x: {"b": x[0], "a": (x, x > 0.5)}).batch(3), "BatchV2 Map"),
    "batched twice": (lambda d: d.map(tf.exp).batch(2, True).map(tf.sin).batch(2), "BatchV2 Map BatchV2 Map"),
    "state further up": (lambda d: in_python(d).map(many_ops).batch(3), "Map BatchV2 Map"),
}


@pytest.mark.parametrize("case", SWAPPED)
def test_the_batch_moves_up(case):
    build, wanted = SWAPPED[case]
    dataset = build(source())
    result = vectorize(dataset)
    assert (chain(result.graph), result.per_element()) == (wanted, [])
    assert_same_batches(result.dataset, dataset)


def test_the_ops_of_tensorflow_1_swap_too():
    dataset = source().map(tf.exp, 2).batch(3)
    graph = graph_of(dataset)
    nodes = {node.name: node for node in graph.node}
    for node in graph.node:
        if node.op == "BatchDatasetV2":
            node.op = "BatchDataset"
            del node.input[2], node.attr["parallel_copy"]
        if node.op == "ParallelMapDatasetV2":
            node.op, calls = "ParallelMapDataset", nodes[node.input[1]]
            del node.attr["deterministic"], node.attr["use_unbounded_threadpool"]
            calls.attr["dtype"].type = tf.int32.as_datatype_enum
            calls.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(2))
    result = vectorize(dataset, graph=graph)
    assert chain(result.graph) == "Batch ParallelMap"
    # TensorFlow 2 cannot serialize this Batch again, which its own rewrites need.
    plain = tf.data.Options()
    plain.experimental_optimization.apply_default_optimizations = plain.autotune.enabled = False
    assert_same_batches(result.dataset.with_options(plain), dataset)


def test_lines_of_a_file_count_as_scalars(tmp_path):
    (path := tmp_path / "rows.csv").write_text("1,2\n3,4\n5,6\n")
    dataset = tf.data.TextLineDataset([str(path)]).map(lambda line: tf.stack(tf.io.decode_csv(line, [0, 0]))).batch(2)
    result = vectorize(dataset)
    assert "swapped" in result.codes("applied")
    assert_same_batches(result.dataset, dataset)


@tf.function
def counting(x):
    return tf.cond(x[0] > 2, lambda: COUNT.assign_add(1.0) * x, lambda: x)


REFUSED = {
    "state, two calls down": (lambda d: d.map(counting).batch(3), "stateful-function", "AssignAddVariableOp"),
    "small, behind Python": (lambda d: in_python(d).map(tf.exp).batch(3), "no-gain", "runs Python"),
    "open result": (lambda d: d.map(lambda x: x[x > 0]).batch(3), "unknown-shape", "its result"),
    "open source": (lambda d: d.batch(1).map(tf.reduce_sum).batch(3), "unknown-shape", "what it gets"),
    "scan between": (lambda d: d.map(tf.exp).scan(0, lambda n, x: (n, x)).batch(3), "op-between", "ScanDataset"),
    "padded": (lambda d: d.map(lambda x: x[x > 0.5]).padded_batch(3), "uneven-batch", "PaddedBatch"),
    "errors ignored": (lambda d: d.map(tf.exp).batch(3).ignore_errors(), "errors-ignored", "IgnoreErrors"),
    "sparse": (lambda d: d.map(tf.sparse.from_dense).batch(3).map(tf.sparse.to_dense), "opaque-component", "variant"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refused_pipeline_stays_as_it_is(case):
    build, code, culprit = REFUSED[case]
    assert culprit in only_refusal(build(source()), code)["message"]


def test_every_step_is_a_pipeline_that_gives_the_same():
    def function(x):
        values, positions = tf.unique(tf.round(x * 3))
        again = tf.unique(positions * 2).idx
        return tf.reduce_sum(values) + x[None] @ WEIGHTS, again, tf.constant(1), x

    dataset = source().map(function).map(lambda a, b, c, d: (a[0, :3] * d, b + c)).batch(3)
    graph = graph_of(dataset)
    force = ("--set", "vectorize.force=true")
    last = max(remark["rewrite"] or 0 for remark in vectorize(dataset, *force, graph=graph).report["remarks"])
    assert last > 20
    for step in range(last + 1):
        assert_same_batches(vectorize(dataset, *force, "--stop-after", step, graph=graph).dataset, dataset)


def test_a_second_run_changes_nothing():
    dataset = source().map(lambda x: tf.unique(x).idx + 1).batch(3)
    once = vectorize(dataset).graph
    assert vectorize(dataset, graph=once).graph == once


def test_records_of_another_length_still_fail():
    dataset = tf.data.Dataset.from_tensor_slices([b"12345678"] * 4)
    dataset = dataset.map(lambda x: tf.reshape(tf.io.decode_raw(x, tf.uint8), [2, 2])).batch(2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="reshape"):
        list(vectorize(dataset).dataset)


def test_the_manuals_lines_save_and_load_a_pipeline(tmp_path):
    section = MANUAL.split("## In and out")[1].split("\n## ")[0]
    blocks = re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)
    assert [language for language, _ in blocks] == ["python", "sh", "python"]
    environment = {**os.environ, "PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
    show = "\nprint(dataset.element_spec, [{k: v.tolist() for k, v in b.items()} for b in dataset.as_numpy_iterator()])"
    printed = []
    for language, lines in blocks:
        command = ["sh", "-ec", lines] if language == "sh" else [sys.executable, "-c", lines + show]
        printed.append(subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stdout)
    assert b"fully lifted" in printed[1]
    assert printed[2] == printed[0]
