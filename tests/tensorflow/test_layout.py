"""The layout pass against real Grappler, and its output in real TensorFlow."""

import os

import harness
import numpy as np
import pytest
from harness import tf
from networks import Builder, conv, network, runnable

NETWORKS = int(os.environ.get("PASSLENS_NETWORKS", 200))


def differences(got, wanted):
    got, wanted = harness.structure(got), harness.structure(wanted)
    return {name: (got.get(name), wanted.get(name)) for name in got | wanted if got.get(name) != wanted.get(name)}


def on_cpu(graph):
    placed = tf.GraphDef.FromString(graph.SerializeToString())
    for node in placed.node:
        node.device = node.device or "/device:CPU:0"
    return placed


@pytest.mark.parametrize("seed", range(NETWORKS))
def test_random_network(seed):
    rank, target, aggressive = 5 if seed % 4 == 3 else 4, "cpu" if seed % 3 == 2 else "gpu:6.0", seed % 5 == 4
    graph, fetches = network(seed, rank, channels_first=target == "cpu")
    options = ["--target", target, "--set", f"layout.aggressive={aggressive}"]
    result, report = harness.optimize(graph, fetches, *options)

    if not harness.warnings(report):
        replayed = harness.optimize(on_cpu(graph), fetches, *options, "--no-place")[0] if target == "cpu" else result
        assert differences(replayed, harness.grappler(graph, fetches, target, aggressive)) == {}

    names = runnable(graph, fetches)
    wanted = harness.run(graph, names)
    harness.assert_same_values(harness.run(result, names), wanted)
    if any(node.op == "MaxPoolGrad" for node in graph.node):
        return  # on a CPU it runs only in the layout of its MaxPool
    rewrites = sum(phase["rewrites"] for phase in report["passes"][0]["phases"])
    midway, _ = harness.optimize(graph, fetches, *options, "--stop-after", seed * 7 % (rewrites + 1))
    harness.assert_same_values(harness.run(midway, names), wanted)


@pytest.mark.parametrize("target", ["gpu:6.0", "gpu:7.0", "gpu:8.0"])
@pytest.mark.parametrize("dtypes", ["half", "bfloat16", "float32", "float64", "half float64", "half float64 float64"])
@pytest.mark.parametrize("trains", [False, True])
def test_vote(target, dtypes, trains):
    with tf.Graph().as_default() as graph:
        outputs = []
        for dtype in dtypes.split():
            for data_format in ("NHWC", "NCHW"):
                x = tf.placeholder(dtype, (1, 4, 4, 4))
                outputs.append(tf.nn.conv2d(x, tf.ones((1, 1, 4, 4), dtype), 1, "SAME", data_format=data_format))
                outputs += tf.gradients(outputs[-1], x) if trains else []
        fetches = [tf.identity(output).op.name for output in outputs]
    result, _ = harness.optimize(graph.as_graph_def(), fetches, "--target", target)
    assert differences(result, harness.grappler(graph.as_graph_def(), fetches, target)) == {}


def around_pad(x, order=(0, 3, 1, 2)):
    padded = tf.pad(tf.transpose(x, order), [[0, 0], [0, 0], [1, 2], [3, 0]])
    return padded, tf.transpose(padded, np.argsort(order).astype("i"))


def transpose_between_two_pads(b, x):
    second = tf.pad(around_pad(x)[1], [[0, 0], [1, 0], [0, 2], [0, 0]])
    return tf.transpose(second, [0, 3, 1, 2])


def loop_that_starts_unconverted(b, x):
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.tanh(conv(b, y))), (0, b.weight(*b.shape)))[1] + x


def quantize_channels(b, x):
    unused = tf.zeros(8)
    return tf.raw_ops.QuantizeAndDequantizeV2(input=x, input_min=unused, input_max=unused, num_bits=3, axis=3)


DEFECTS = {
    "scalar branch": lambda b, x: tf.where_v2(x > 0, x, 0.0),
    "vector branch": lambda b, x: tf.where_v2(x > 0, x, b.weight(8)),
    "rank-3 branch": lambda b, x: tf.where_v2(x > 0, x, b.weight(4, 6, 8)),
    "scalar in betainc": lambda b, x: tf.betainc(tf.abs(x) + 1, 2.0, tf.sigmoid(x)),
    "vector condition": lambda b, x: tf.where_v2(np.arange(8) % 3 == 0, x, -x),
    "computed short bounds": lambda b, x: tf.strided_slice(x, *(tf.identity(v) for v in ([0, 1], [2, 3], [1, 1]))),
    "loop that starts unconverted": loop_that_starts_unconverted,
    "quantized channels": quantize_channels,
    "transpose between two pads": transpose_between_two_pads,
}


@pytest.mark.parametrize("name", DEFECTS)
def test_a_warning_stands_where_tensorflow_goes_wrong(name):
    with tf.Graph().as_default() as built:
        b = Builder(0)
        tf.identity(DEFECTS[name](b, conv(b, tf.placeholder(tf.float32, b.shape, "x"))), "out")
    graph = built.as_graph_def()
    wanted = harness.run(graph, ["out"])
    result, report = harness.optimize(graph, ["out"], "--target", "gpu:6.0")
    harness.assert_same_values(harness.run(result, ["out"]), wanted)
    assert harness.warnings(report)
    with pytest.raises((AssertionError, ValueError, tf.errors.OpError)):
        harness.assert_same_values(harness.run(harness.grappler(graph, ["out"], "gpu:6.0"), ["out"]), wanted)


@pytest.mark.parametrize("end", [4, 5])
def test_slices_of_rank_five_that_crash_grappler(end):
    with tf.Graph().as_default() as built:
        b = Builder(0, rank=5)
        x = conv(b, tf.placeholder(tf.float32, b.shape, "x"))
        bounds = [tf.identity(tf.constant(v[:end])) for v in ([0, 1, 1, 2, 3], [2, 3, 3, 5, 7], [1, 1, 1, 2, 1])]
        tf.identity(tf.strided_slice(x, *bounds, begin_mask=2, end_mask=4), "out")
    result, report = harness.optimize(built.as_graph_def(), ["out"], "--target", "gpu:6.0")
    assert harness.warnings(report) == ["tensorflow-fails"]
    harness.assert_same_values(harness.run(result, ["out"]), harness.run(built.as_graph_def(), ["out"]))


@pytest.mark.parametrize("step", ["layout/wrap", "layout/push", "layout/cancel-pairs", "layout"])
def test_the_example_runs_at_every_phase(step, tmp_path):
    example = harness.ROOT / "assets/examples/residual_block.pbtxt"
    graphs = []
    for options in (["--passes", "none"], ["--target", "gpu", "--stop-after", step]):
        harness.passlens("optimize", example, "-o", tmp_path / "out.pb", *options)
        graphs.append(tf.GraphDef.FromString((tmp_path / "out.pb").read_bytes()))
    assert any(node.op == "Transpose" for node in graphs[1].node)
    harness.assert_same_values(harness.run(graphs[1], ["output"]), harness.run(graphs[0], ["output"]))
