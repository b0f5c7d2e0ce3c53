"""`simplify` and `--passes inference` in TensorFlow, on random networks that their rules match or nearly match."""

import collections
import os

import harness
import networks
import numpy as np
import pytest
from harness import tf

NETWORKS = int(os.environ.get("PASSLENS_NETWORKS", 120))


def positive(b, *shape):
    return tf.constant(b.random.uniform(0.5, 1.5, shape).astype("f"))


def operand(b, x):
    """Mostly one value for each channel."""
    per_channel = [1] * x.shape.rank
    per_channel[1 if b.first else -1] = 8
    return positive(b, *b.pick(per_channel, per_channel[1:], per_channel[1:], [], [1], x.shape.as_list()[-2:]))


def affine(b, x):
    for _ in range(b.pick(1, 2, 3)):
        c = operand(b, x)
        steps = [lambda x, c: x * c, lambda x, c: c * x, tf.add, lambda x, c: c + x, tf.subtract, tf.divide]
        steps += [lambda x, c: c - x, lambda x, c: tf.nn.bias_add(x, b.weight(8), "NCHW" if b.first else "NHWC")]
        if x.shape.rank == b.rank:
            steps += [lambda x, c: batch_norm(b, x)] * 2
        b.extras += b.pick([], [], [], [], [x], [tf.reduce_sum(x)])
        x = b.pick(*steps)(x, c)
    return x


def batch_norm(b, x):
    scale, offset, mean, variance = (positive(b, 8) for _ in range(4))
    outputs = tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=mean,
        variance=variance,
        epsilon=0.1,
        data_format=b.format,
        is_training=False,
    )
    return outputs[0]


def linear(b, x):
    options = {"strides": b.window(1), "padding": "SAME", "data_format": b.format}
    layers = [lambda: networks.conv(b, x)]
    if not b.first:
        layers += [lambda: tf.matmul(x, b.weight(8, 8), transpose_b=b.pick(False, True))]
    if b.rank == 4:
        half = x[:, :4] if b.first else x[..., :4]
        layers += [
            lambda: tf.raw_ops.DepthwiseConv2dNative(input=half, filter=b.weight(2, 3, 4, 2), **options),
            lambda: tf.raw_ops.Conv2DBackpropInput(
                input_sizes=b.shape, filter=b.weight(2, 3, 8, 4), out_backprop=half, **options
            ),
        ]
    return affine(b, b.pick(*layers)())


def convolve(b, x, rank, **options):
    names = {3: ("NWC", "NCW"), 4: ("NHWC", "NCHW"), 5: ("NDHWC", "NCDHW")}
    window = [b.pick(1, 2, 3) for _ in range(rank - 2)]
    return tf.nn.convolution(x, b.weight(*window, 8, 8), data_format=names[rank][b.first], **options)


def sequence(b, x):
    return tf.reshape(x, b.arrange(2, [int(np.prod(b.spatial))], 8))


def padded(b, x):
    y = b.pick(x, x, sequence(b, x))
    rank = y.shape.rank
    pads = b.arrange([0, 0], [[b.pick(0, 1, 1, 2), b.pick(0, 1, 1, 2)] for _ in range(rank - 2)], [0, 0])
    y = tf.pad(y, b.ints(pads), b.pick(*["CONSTANT"] * 5, "REFLECT"), constant_values=b.pick(0, 0, 0.0, 0.5))
    b.extras += b.pick([], [], [y])
    if rank == 4 and b.pick(False, True):
        strides, padding = b.arrange(1, [b.pick(1, 2)] * 2, 1), b.pick("VALID", "SAME")
        y = tf.nn.depthwise_conv2d_native(y, b.weight(3, 2, 8, 1), strides, padding, data_format=b.format)
    else:
        y = convolve(b, y, rank, padding=b.pick("VALID", "VALID", "SAME"), strides=b.pick(1, 1, 2))
    b.extras.append(affine(b, y) if y.shape.is_fully_defined() else y)
    return x


def dilated(b, x):
    y = b.pick(x, sequence(b, x))
    rank = y.shape.rank
    y = tf.tile(y, b.arrange(1, [3] * (rank - 2), 1))
    rates = [b.pick(1, 2, 3) for _ in range(rank - 2)]
    if rank == 4 and b.pick(False, False, True):
        y = tf.nn.depthwise_conv2d(y, b.weight(3, 2, 8, 1), [1] * 4, "SAME", rate=rates, data_format=b.format)
    else:
        y = convolve(b, y, rank, padding=b.pick("VALID", "SAME"), dilation_rate=rates)
    b.extras.append(affine(b, y) if y.shape.is_fully_defined() else y)
    return x


def idle(b, x):
    order = b.random.permutation(b.rank)
    b.extras += b.pick([], [x + np.zeros([3] + [1] * b.rank, "f")], [tf.transpose(tf.transpose(x, order), order)])
    return b.pick(
        lambda: 1 * x / 1 + np.zeros(b.shape[-1], "f") - 0,
        lambda: tf.transpose(tf.transpose(x, b.ints(order.tolist())), np.argsort(order)),
        lambda: tf.reshape(tf.reshape(x, [-1]), [tf.shape(x)[0], *b.shape[1:]]),
        lambda: tf.squeeze(tf.expand_dims(x, 1), [b.pick(1, -b.rank)]),
        lambda: tf.tile(tf.pad(x, np.zeros([b.rank, 2], "i")), [1] * b.rank),
        lambda: tf.raw_ops.Cast(x=x, DstT=tf.float32),
    )()


def twins(b, x):
    scale = b.random.uniform(0.5, 1.5, b.shape[-1]).astype("f")
    first, second = tf.tanh(x * scale), tf.tanh(x * b.pick(scale, scale, scale[::-1]))
    b.extras += b.pick([], [first], [second])
    return first + tf.nn.leaky_relu(second, 0.1) - tf.nn.leaky_relu(second, b.pick(0.1, 0.3))


def decided(b, x, depth=2):
    def branch():
        if depth and b.pick(False, True):
            return decided(b, x, depth - 1)
        loop = tf.while_loop(lambda n, _: n < 2, lambda n, y: (n + 1, tf.tanh(y)), (0, x))[1]
        return b.pick(x, loop, networks.conv(b, x) * 2, tf.sin(x) + b.other())

    flag = b.pick(tf.constant(True), tf.constant(False), tf.constant(1) < 2, tf.reduce_sum(tf.abs(x)) > -1)
    return tf.cond(flag, branch, branch)


RULED = [linear, linear, linear, padded, dilated, idle, twins, decided]


def network(seed):
    rank = 5 if seed % 5 == 4 else 4
    (tf.enable_control_flow_v2 if seed % 3 == 2 else tf.disable_control_flow_v2)()
    try:
        with tf.Graph().as_default() as built:
            b = networks.Builder(seed, rank, seed % 2 == 1)
            x = tf.placeholder(tf.float32, [b.pick(2, None), *b.shape[1:]], "x")
            for _ in range(8):
                b.images.append(x)
                x = tf.tanh(b.pick(*RULED)(b, x))
            fetches = [tensor.op.name for tensor in [x, *b.extras]]
    finally:
        tf.disable_control_flow_v2()
    return built.as_graph_def(), list(dict.fromkeys(fetches))


@pytest.mark.parametrize("seed", range(NETWORKS))
def test_the_values_stay_the_same(seed):
    graph, fetches = network(seed)
    wanted = harness.run(graph, fetches)
    for passes in ("simplify", "inference"):
        result, report = harness.optimize(graph, fetches, "--passes", passes)
        harness.assert_same_values(harness.run(result, fetches), wanted)

    rewrites = sum(phase["rewrites"] for each in report["passes"] for phase in each["phases"])
    midway, _ = harness.optimize(
        graph, fetches, "--passes=inference", "--stop-after", rewrites - seed % 20 * rewrites // 40
    )
    harness.assert_same_values(harness.run(midway, fetches), wanted)
    _, again = harness.optimize(result, fetches, "--passes=inference")
    assert not [remark["message"] for remark in again["remarks"] if remark["kind"] == "applied"]


@pytest.mark.parametrize("seed", range(NETWORKS // 3))
def test_the_optimal_layout_keeps_the_values_too(seed):
    graph, fetches = network(seed)
    wanted = harness.run(graph, fetches)
    for passes in ("layout", "inference,layout"):
        options = ("--passes", passes, "--target", "cpu" if seed % 2 else "gpu:6.0", "--set", "layout.strategy=optimal")
        if passes == "layout" or seed % 5 != 4:  # for a GPU, a 3-D convolution is dilated
            harness.assert_same_values(harness.run(harness.optimize(graph, fetches, *options)[0], fetches), wanted)


def test_the_networks_meet_every_rule():
    codes = collections.Counter()
    for seed in range(60):
        graph, fetches = network(seed)
        codes.update(remark["code"] for remark in harness.optimize(graph, fetches, "--passes=inference")[1]["remarks"])
    applied = "branch-taken neutral-dropped chain-shortened shape-made-constant duplicate-merged pad-absorbed dilated"
    missed = "broadcasts value-needed not-per-channel pad-kept no-dilated-kernel"
    assert not [code for code in f"{applied} folded-into-layer made-bias {missed}".split() if not codes[code]]


def test_nans_and_infinities_stay_where_they_are():
    with tf.Graph().as_default() as built:
        b = networks.Builder(0)
        special = np.ones(b.shape, "f")
        special[0, 0, 0, 0], special[1, 2, 3, 1], special[1, 0, 0, 5] = np.inf, np.nan, -np.inf
        x = tf.placeholder(tf.float32, b.shape, "x")
        scales = np.array([0, 1, -2, 3, 0.5, 1, 1, 1], "f")
        by_zero, by_infinity = networks.conv(b, x * special) * scales + 1, networks.conv(b, x) / scales
        tf.stack([by_zero, by_infinity, x * special * 0, x * special - x * special], name="y")
    graph = built.as_graph_def()
    result, report = harness.optimize(graph, ["y"], "--passes=inference")
    assert {"folded-into-layer", "out-of-range"} <= {remark["code"] for remark in report["remarks"]}
    np.testing.assert_allclose(harness.run(result, ["y"]), harness.run(graph, ["y"]), rtol=1e-3, atol=1e-5)


def test_a_function_is_folded_for_all_its_callers():
    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def scaled(x):
        weights = tf.constant(np.arange(6, dtype="f").reshape(3, 2)) @ tf.ones([2, 3])
        first, second = tf.unstack(tf.constant([2.0, 3.0]))
        return x @ weights * tf.cast(tf.shape(x)[0], tf.float32) * first + second, tf.identity(x), first * 2

    with tf.Graph().as_default() as built:
        results = [scaled(tf.placeholder(tf.float32, [rows, 3])) for rows in (2, 5)]
        fetches = [tf.identity(tensor).op.name for result in results for tensor in result]
    graph = built.as_graph_def()
    result, _ = harness.optimize(graph, fetches, "--passes=fold")
    ops = [node.op for node in result.library.function[0].node_def]
    assert (ops.count("MatMul"), ops.count("Shape"), ops.count("Unpack")) == (1, 1, 0)
    harness.assert_same_values(harness.run(result, fetches), harness.run(graph, fetches))


def test_a_stripped_graph_runs_and_holds_no_weight():
    secret = np.random.default_rng(0).standard_normal((3, 8, 8)).astype("f")
    with tf.Graph().as_default() as built:
        x = tf.placeholder(tf.float32, [2, 8], "x")
        inner = tf.function(lambda y: y @ secret[0])
        picked = tf.gather(x @ secret[1], np.arange(100) % 8, axis=1)
        tf.identity(tf.reduce_sum(picked) * inner(x) * tf.rsqrt(tf.constant(secret[2] ** 2))[0], "y")
    result, _ = harness.optimize(built.as_graph_def(), ["y"], "--passes=none", "--strip-weights")
    stored = result.SerializeToString()
    assert not any(value.tobytes() in stored for value in [*secret.ravel(), *secret.ravel() ** 2])
    (got,) = harness.run(result, ["y"])
    assert got.shape == (2, 8) and np.isfinite(got).all() and got.std() > 0


def test_stripping_reaches_tiny_kernels_and_long_strings_and_keeps_segments_sorted():
    kernel = np.random.default_rng(0).standard_normal((3, 2)).astype("f")
    with tf.Graph().as_default() as built:
        rows = tf.placeholder(tf.float32, [100, 3], "x") @ kernel
        length = tf.cast(tf.strings.length(tf.constant("secret" * 1000)), tf.float32)
        tf.identity(tf.math.segment_sum(rows, np.arange(100) // 10) + length, "y")
    result, _ = harness.optimize(built.as_graph_def(), ["y"], "--passes=none", "--strip-weights")
    stored = result.SerializeToString()
    assert b"secret" not in stored and not any(value.tobytes() in stored for value in kernel.ravel())
    (got,) = harness.run(result, ["y"])
    assert got.shape == (10, 2)
