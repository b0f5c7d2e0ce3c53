"""Folders that TensorFlow has dumped, as walks, and edited graphs in TensorFlow."""

import json
import os
import re
import subprocess
import sys

import harness
import numpy as np
import pytest
from harness import tf

PROGRAM = """
import tensorflow as tf

@tf.function
def model(x):
    weights = tf.multiply(tf.ones((1, 1, 3, 4)), 0.5, name="weights")
    y = tf.nn.conv2d(tf.identity(x), weights, 1, "SAME", name="conv")
    y = tf.nn.relu(tf.nn.bias_add(y, tf.ones(4)), name="relu")
    return tf.exp(y, name="first") + tf.exp(y, name="second")

model(tf.zeros((1, 4, 4, 3)))
"""


def test_a_dumped_folder_opens_as_a_walk_through_grapplers_passes(tmp_path):
    folder, program, page = tmp_path / "dumps", tmp_path / "program.py", tmp_path / "walk.html"
    program.write_text(PROGRAM)
    dumping = {"TF_DUMP_GRAPH_PREFIX": str(folder), "TF_CPP_VMODULE": "meta_optimizer=4", "TF_CPP_MIN_LOG_LEVEL": "0"}
    subprocess.run([sys.executable, program], env=os.environ | dumping, check=True, capture_output=True)

    assert json.loads(harness.passlens("info", folder, "--json"))["series"][0].startswith("Grappler, Conv2D: ")
    assert "dumps/constant-folding" in harness.passlens("explain", folder, "weights")
    assert "dumps/common-subgraph-elimination" in harness.passlens("explain", folder, "second")
    assert re.search(r"dumps/remapper.*\n.*from Relu into \w+Conv2D", harness.passlens("explain", folder, "relu"))

    harness.passlens("render", folder, "-o", page)
    data = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])
    titles = [phase["title"] for phase in data["phases"]]
    order = ["common_subgraph_elimination", "constant_folding", "remapper"]
    assert sorted(order, key=titles.index) == order
    assert "dump-unusable" not in harness.passlens("explain", folder, "x")


def network(activation=tf.nn.relu, padding="SAME", scale=2.0):
    with tf.Graph().as_default() as built:
        x = tf.placeholder(tf.float32, (1, 6, 5, 3), "x")
        y = tf.nn.conv2d(x, np.linspace(-1, 1, 48, dtype="f").reshape(2, 2, 3, 4), 1, padding, name="conv")
        tf.multiply(activation(y, name="act"), tf.constant(scale, name="scale"), "y")
    return built.as_graph_def(add_shapes=True)


@pytest.mark.parametrize(
    ("edit", "like"),
    [
        ("act.op=Elu", {"activation": tf.nn.elu}),
        ("act.bypass=true", {"activation": tf.identity}),
        ("conv.padding=valid", {"padding": "VALID"}),
        ("scale.value=-0.5", {"scale": -0.5}),
        ("act.dtype=float64", {}),
        ("act.device=cpu", {}),
    ],
)
def test_an_edited_graph_computes_what_one_built_that_way_does(edit, like):
    edited, _ = harness.optimize(network(), ["y"], "--set", f"edit.{edit}")
    harness.assert_same_values(harness.run(edited, ["y"]), harness.run(network(**like), ["y"]))
