"""The pass lower beside TensorFlow's own lowering."""

import functools
from collections import Counter

import harness
import pytest
import real_xla
import xla_graphs
from test_xla import values

COUNT = 30
PORTS = ("Placeholder", "_Arg", "_Retval")


@functools.cache
def observed():
    cases = [xla_graphs.graph(seed, "lowered", steps=8) for seed in range(COUNT)]
    return list(zip(cases, real_xla.observe(cases, lowering=True), strict=True))


def edges(graph):
    """How many edges of each kind lead from each op to each other. TensorFlow names the new nodes otherwise."""
    ops = {node.name: "port" if node.op in PORTS else node.op for node in graph.node}
    found = Counter()
    for node in graph.node:
        for source in node.input if node.op not in PORTS else []:
            name, _, port = source.lstrip("^").partition(":")
            found[ops[name], "control" if source[0] == "^" else port or "0", node.op] += 1
    return found


@pytest.mark.parametrize("seed", range(COUNT))
def test_the_same_nodes_and_edges_as_tensorflows(seed):
    (graph, fetches), (theirs, _, _) = observed()[seed]
    ours, _ = harness.optimize(graph, fetches, "--passes=lower,prune")
    assert edges(ours) == edges(theirs)


@pytest.mark.parametrize("seed", range(24))
def test_the_same_values_after_lowering_and_clustering(seed):
    kinds = xla_graphs.PURE + ["read", *xla_graphs.NESTING * 2]
    graph, fetches = xla_graphs.graph(seed, "whole", kinds, steps=8)
    passes = ["inline,lower", "inline,lower,xla"][seed % 2]
    options = [f"--passes={passes}", "--set=lower.aggressive=true", "--set=xla.emit=call"]
    result, _ = harness.optimize(graph, fetches, *options)
    harness.assert_same_values(values(result, fetches), values(graph, fetches))
