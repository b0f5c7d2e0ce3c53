"""Clusters exported as calls run in stock TensorFlow."""

import harness
import pytest
from harness import tf
from networks import network
from test_layout import runnable

BACKENDS = [
    ("ngraph", "profile=0.22"),
    ("ngraph", "profile=0.11"),
    ("tensorrt", "profile=2 minimum_segment_size=1"),
    ("tensorrt", "profile=1.15 is_dynamic_op=true"),
    ("tensorrt", "use_implicit_batch=false max_allowed_engines=0 precision_mode=FP16"),
]


def clustered(graph, fetches, backend, settings):
    options = [f"--set={backend}.{setting}" for setting in settings.split()]
    return harness.optimize(graph, fetches, "--passes", backend, *options)


@pytest.mark.parametrize("seed", range(120))
def test_random_network(seed):
    graph, fetches = network(seed, 4, channels_first=False)
    names, (backend, settings) = runnable(graph, fetches), BACKENDS[seed % len(BACKENDS)]
    result, report = clustered(graph, names, backend, f"emit=call {settings}")
    calls = {node.name for node in result.node if node.op.endswith("PartitionedCall")}
    assert {cluster["name"] for cluster in report["clusters"]} <= calls
    harness.assert_same_values(harness.run(result, names), harness.run(graph, names))


@pytest.mark.parametrize("backend", ["ngraph", "tensorrt"])
def test_xla_compiles_a_cluster(backend):
    with tf.Graph().as_default() as built:
        tf.identity(tf.tanh(tf.placeholder(tf.float32, (2, 3), "x") @ tf.ones((3, 4)) - 1), "out")
    graph = built.as_graph_def()
    result, report = clustered(graph, ["out"], backend, "emit=xla")
    assert len(report["clusters"]) == 1
    harness.assert_same_values(harness.run(result, ["out"]), harness.run(graph, ["out"]))


@pytest.mark.parametrize(("backend", "settings"), BACKENDS)
@pytest.mark.parametrize("threshold", [0.0, 100.0])
def test_branches_that_share_a_weight_and_a_loop(backend, settings, threshold):
    with tf.Graph().as_default() as built:
        x, shared = tf.placeholder(tf.float32, (2, 3), "x"), tf.constant([[1.0, 2.0, 3.0]])
        # Unlike tf.cond, this gives the branches their weight directly, so that it can pull them into one segment.
        if_false, if_true = tf.raw_ops.Switch(data=tf.tanh(x), pred=tf.reduce_sum(x) > threshold)
        either, _ = tf.raw_ops.Merge(inputs=[tf.tanh(-(if_false + shared)), tf.tanh(-(if_true * shared))])
        _, looped = tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, tf.tanh(-v * 2.0)), (0, either))
        tf.identity(tf.tanh(-tf.exp(looped)), "out")
    graph = built.as_graph_def()
    result, report = clustered(graph, ["out"], backend, f"emit=call {settings}")
    assert report["clusters"]
    harness.assert_same_values(harness.run(result, ["out"]), harness.run(graph, ["out"]))


def test_an_engines_native_segment_computes_what_it_replaced():
    with tf.Graph().as_default() as built:
        x, weight = tf.placeholder(tf.float32, (2, 3), "x"), tf.constant([[1.0, 2.0, 3.0]])
        tf.identity(tf.nn.relu(-(tf.cumsum(tf.tanh(-x * weight), 1) + weight)), "out")
    graph = built.as_graph_def()
    result, _ = clustered(graph, ["out"], "tensorrt", "")
    engines = [node for node in result.node if node.op == "TRTEngineOp"]
    # TensorFlow 2.21 has no such op, so this does what the op does when it has no engine.
    for engine in engines:
        attrs = {"f": engine.attr["segment_func"], "Tin": engine.attr["InT"], "Tout": engine.attr["OutT"]}
        engine.CopyFrom(tf.NodeDef(name=engine.name, op="PartitionedCall", input=engine.input, attr=attrs))
    assert len(engines) == 2
    harness.assert_same_values(harness.run(result, ["out"]), harness.run(graph, ["out"]))
