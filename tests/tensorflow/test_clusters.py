"""Clusters exported as calls run in stock TensorFlow."""

import harness
import pytest
from harness import tf
from networks import network
from test_layout import runnable


@pytest.mark.parametrize("seed", range(60))
def test_random_network(seed):
    graph, fetches = network(seed, 4, channels_first=False)
    names, profile = runnable(graph, fetches), ("0.22", "0.11")[seed % 2]
    options = ["--passes", "ngraph", "--set", "ngraph.emit=call", "--set", f"ngraph.profile={profile}"]
    result, report = harness.optimize(graph, names, *options)
    made = {function.signature.name for function in result.library.function}
    assert {cluster["name"] for cluster in report["clusters"]} <= made
    harness.assert_same_values(harness.run(result, names), harness.run(graph, names))


def test_xla_compiles_a_cluster():
    with tf.Graph().as_default() as built:
        tf.tanh(tf.placeholder(tf.float32, (2, 3), "x") @ tf.ones((3, 4)) - 1, "out")
    graph = built.as_graph_def()
    result, report = harness.optimize(graph, ["out"], "--passes", "ngraph", "--set", "ngraph.emit=xla")
    assert len(report["clusters"]) == 1
    harness.assert_same_values(harness.run(result, ["out"]), harness.run(graph, ["out"]))
