"""The pass xla beside TensorFlow's own auto-clustering, and its exports in TensorFlow."""

import functools
import json
import os
import subprocess
import sys

import harness
import numpy as np
import pytest
import real_xla
import xla_graphs
from harness import tf

# How many times the 320 graphs are repeated with new seeds.
ROUNDS = int(os.environ.get("PASSLENS_XLA_ROUNDS", "1"))
TWO_CPUS = xla_graphs.STATEFUL + ["elsewhere"] * 3
# The flags of each group, and for each of its graphs the style of control flow and the kinds of nodes.
GROUPS = {
    "": [("switch", xla_graphs.STATEFUL)] * 70
    + [("switch", None)] * 110
    + [("whole", None)] * 30
    + [("switch", TWO_CPUS)] * 30,
    "--tf_xla_min_cluster_size=2 --tf_xla_max_cluster_size=7": [("switch", None)] * 50,
    "--tf_xla_min_cluster_size=1 --tf_xla_ops_to_cluster=FUSIBLE,ReadVariableOp": [("switch", None)] * 30,
}


@functools.cache
def observed(flags, repeat):
    first_seed = 10_000 * repeat + 1000 * list(GROUPS).index(flags)
    cases = [xla_graphs.graph(first_seed + number, *recipe) for number, recipe in enumerate(GROUPS[flags])]
    return list(zip(cases, real_xla.observe(cases, flags), strict=True))


def assert_agreement(graph, fetches, dumps, flags=""):
    _, marked, declustered = dumps
    names = {node.name for node in graph.node}
    options = ["--passes=xla", "--target=cpu", f"--set=xla.flags={flags}"]
    for stop, theirs in [(["--stop-after=xla/mark"], marked), ([], declustered)]:
        result, report = harness.optimize(graph, fetches, *options, *stop)
        assert sorted(sorted(cluster["nodes"]) for cluster in report["clusters"]) == real_xla.clusters(theirs, names)
        assert real_xla.clusters(result, names) == real_xla.clusters(theirs, names)


CASES = [(flags, repeat, n) for repeat in range(ROUNDS) for flags in GROUPS for n in range(len(GROUPS[flags]))]


@pytest.mark.parametrize(("flags", "repeat", "number"), CASES)
def test_a_random_graph_gets_tensorflows_clusters(flags, repeat, number):
    (graph, fetches), dumps = observed(flags, repeat)[number]
    assert_agreement(graph, fetches, dumps, flags)


def test_the_ops_that_have_a_kernel_and_are_left_out_all_the_same():
    with tf.Graph().as_default() as built:
        m, image = (tf.tanh(tf.placeholder(tf.float32, shape)) for shape in [(4, 4), (1, 4, 4, 1)])
        limits = dict(boxes=m, scores=m[0], max_output_size=2, iou_threshold=0.5, score_threshold=0.0)
        made = [
            tf.linalg.eigh(m)[0],
            tf.linalg.svd(m)[0],
            tf.linalg.inv(m),
            tf.linalg.solve(m, m),
            tf.linalg.cholesky(m),
        ]
        made += [tf.raw_ops.NonMaxSuppressionV3(**limits), tf.raw_ops.NonMaxSuppressionV4(**limits)[0]]
        made += [tf.raw_ops.ResizeBilinearGrad(grads=image, original_image=image), tf.unique(m[0])[0], tf.where(m > 0)]
        made += [tf.random_uniform([4]), tf.truncated_normal([4]), tf.random_shuffle(m), tf.multinomial(m, 2)]
        made += [tf.raw_ops.Assert(condition=m[0, 0] > 0, data=[m]), tf.TensorArray(tf.float32, 1).write(0, m).read(0)]
    case, flags = (built.as_graph_def(), [value.name for value in made]), "--tf_xla_min_cluster_size=1"
    assert_agreement(*case, *real_xla.observe([case], flags), flags)


def values(graph, fetches):
    """The fetches of one step, and the variables after it."""
    config = tf.ConfigProto(operation_timeout_in_ms=60_000)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as imported, tf.Session(config=config) as session:
        tf.import_graph_def(graph, name="")
        handles = [imported.get_tensor_by_name(f"{name}:0") for name in "vw"]
        session.run([tf.raw_ops.AssignVariableOp(resource=handle, value=tf.eye(4)) for handle in handles])
        feeds = {f"{name}:0": np.random.default_rng(ord(name)).uniform(0.1, 0.9, (4, 4)) for name in "xyz"}
        fetched = [value for value in session.run(fetches, feeds) if value is not None]
        return fetched + session.run([tf.raw_ops.ReadVariableOp(resource=h, dtype=tf.float32) for h in handles])


@pytest.mark.parametrize("seed", range(36))
def test_an_export_gives_the_same_values(seed):
    graph, fetches = xla_graphs.graph(seed, kinds=xla_graphs.PURE + ["read", "cond", "loop"], steps=25)
    emit, target = ["native", "call", "xla"][seed % 3], ["cpu", "gpu"][seed % 2]
    result, report = harness.optimize(graph, fetches, "--passes=xla", f"--target={target}", f"--set=xla.emit={emit}")
    assert report["clusters"]
    harness.assert_same_values(values(result, fetches), values(graph, fetches))


@pytest.mark.parametrize("emit", ["native", "call", "xla"])
def test_an_exported_training_step_still_writes_its_variables(emit):
    with tf.Graph().as_default() as built:
        x, y, z = (tf.placeholder(tf.float32, (4, 4), name) for name in "xyz")
        v, w = (tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=(4, 4), shared_name=name, name=name) for name in "vw")
        with tf.control_dependencies([tf.raw_ops.AssignAddVariableOp(resource=v, value=tf.tanh(x * y - z))]):
            updated = tf.raw_ops.ReadVariableOp(resource=v, dtype=tf.float32)
        tf.group(tf.raw_ops.AssignVariableOp(resource=w, value=tf.exp(-updated)), name="train")
    graph = built.as_graph_def()
    result, report = harness.optimize(graph, ["train"], "--passes=xla", f"--set=xla.emit={emit}")
    assert len(report["clusters"]) == 2
    harness.assert_same_values(values(result, ["train"]), values(graph, ["train"]))


PROGRAM = """
import tensorflow as tf

@tf.function
def model(x):
    return tf.raw_ops.Dawsn(x=tf.matmul(x @ x, x, name="inside") @ x @ x)

model(tf.ones((4, 4)))
"""


def test_the_dumps_of_clustering_debug_open_as_a_walk(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    flags = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit --tf_xla_clustering_debug"
    dumping = {"TF_DUMP_GRAPH_PREFIX": str(tmp_path / "dumps"), "TF_XLA_FLAGS": flags}
    subprocess.run([sys.executable, program], env=os.environ | dumping, check=True, capture_output=True)
    assert json.loads(harness.passlens("info", tmp_path / "dumps", "--json"))["series"][0].startswith("XLA, graph ")
    assert "_XlaCluster" in harness.passlens("explain", tmp_path / "dumps", "inside")
