"""The optimal layout strategy in real TensorFlow, on random networks that also have the ops that only it converts."""

import os

import harness
import networks
import numpy as np
import pytest
from harness import tf

NETWORKS = int(os.environ.get("PASSLENS_NETWORKS", 200))


def random_order(b):
    return b.pick(
        [0, *range(2, b.rank), 1], [0, b.rank - 1, *range(1, b.rank - 1)], b.random.permutation(b.rank).tolist()
    )


def between_transposes(b, x):
    """As converters leave them, but with any permutation and any op between."""
    order = random_order(b)
    y, axis = tf.transpose(x, b.ints(order)), b.axis()
    y = b.pick(
        lambda: (
            tf.nn.relu(y + b.weight(*y.shape.as_list()[b.pick(1, 2, -1) :])) if y.shape[1:].is_fully_defined() else y
        ),
        lambda: y - tf.transpose(b.other(), order),
        lambda: tf.cumsum(y, axis) / 4,
        lambda: y - tf.reduce_mean(y, [axis], keepdims=True),
        lambda: tf.concat(tf.split(tf.concat([y, -y], axis), 2, axis)[1:], axis),
        lambda: y[..., ::-1],
        lambda: tf.nn.softmax(y),
    )()
    b.extras += b.pick([], [], [y], [tf.reduce_sum(y, axis)])
    return tf.transpose(y, b.ints(np.argsort(order).tolist()))


def transposed_twice(b, x):
    y = tf.transpose(x, random_order(b))
    b.extras.append(tf.transpose(y, random_order(b)))
    with tf.control_dependencies(b.pick([], [y])):
        return tf.tanh(x)


def computed_operand(b, x):
    dropped = list(range(b.pick(*range(1, b.rank))))
    return x - tf.reduce_mean(b.pick(b.other(), tf.nn.softmax(b.other())), dropped) * networks.conv(b, x)


def stored_transposed(b, x):
    order = b.random.permutation(b.rank - 1)
    stored = tf.identity(b.weight(*np.array(b.shape[1:])[np.argsort(order)]))
    return x * tf.transpose(stored, order.tolist()) + tf.exp(b.weight(*b.shape[2:]))


def more_elementwise(b, x):
    return b.pick(
        lambda: tf.raw_ops.ClipByValue(t=x, clip_value_min=-0.2, clip_value_max=0.6),
        lambda: tf.div_no_nan(x, tf.abs(b.other()) + 1),
        lambda: tf.ensure_shape(x, [None, *b.shape[1:]]),
        lambda: x + tf.broadcast_to(b.pick(b.weight(*b.shape[-2:]), tf.reduce_max(x, 1, True)), tf.shape(x)),
        lambda: x / tf.cast(tf.raw_ops.Size(input=x), tf.float32),
    )()


def dropping_axes(b, x):
    index = [b.pick(slice(None), slice(None), slice(1, None), 1, -1) for _ in range(b.rank)]
    cut = b.pick(0, 1, 2)
    one = tf.reduce_max(x, [b.axis()], keepdims=True)
    b.extras.append(
        b.pick(
            lambda: x[tuple(index)],
            lambda: x[(*index[:cut], ..., *index[cut + 2 :])],
            lambda: x[tuple(index[:2])],
            lambda: tf.argmax(x + b.weight(*b.shape), b.axis()),
            lambda: tf.math.reduce_euclidean_norm(x, b.random.permutation(b.rank)[:2].tolist()),
            lambda: tf.squeeze(one) if one.shape.is_fully_defined() else one,
        )()
    )
    return x


def pools_in_depth(b, x):
    if b.rank == 4:
        return x
    pool = b.pick(tf.nn.avg_pool3d, tf.nn.max_pool3d)
    y = pool(networks.conv(b, x), b.window(2), b.window(1), "SAME", b.format)
    return networks.conv(b, y) + b.pick(x, tf.gradients(tf.square(y), x)[0])


MORE = [between_transposes] * 5 + [transposed_twice, stored_transposed, pools_in_depth]
MORE += [computed_operand, more_elementwise, dropping_axes] * 2


@pytest.mark.parametrize("seed", range(NETWORKS))
def test_both_strategies_compute_the_same(seed):
    rank, target = 5 if seed % 4 == 3 else 4, "cpu" if seed % 3 == 2 else "gpu:6.0"
    channels_first = target == "cpu" and seed % 2 == 0
    graph, fetches = networks.network(seed, rank, channels_first, MORE * 2)
    names = networks.runnable(graph, fetches)
    wanted = harness.run(graph, names)
    moved = {}
    for strategy in ("grappler", "optimal"):
        options = ["--target", target, "--set", f"layout.strategy={strategy}"]
        result, report = harness.optimize(graph, fetches, *options)
        harness.assert_same_values(harness.run(result, names), wanted)
        moved[strategy] = report["passes"][0]["phases"][-1]["result"]
    if all(totals["transposed_bytes_exact"] for totals in moved.values()):
        assert moved["optimal"]["transposed_bytes"] <= moved["grappler"]["transposed_bytes"]

    if any(node.op in ("MaxPoolGrad", "MaxPool3DGrad") for node in graph.node):
        return  # on a CPU it runs only in the layout of its pool
    rewrites = sum(phase["rewrites"] for phase in report["passes"][0]["phases"])
    midway, _ = harness.optimize(graph, fetches, *options, "--stop-after", seed * 7 % (rewrites + 1))
    harness.assert_same_values(harness.run(midway, names), wanted)


def test_the_export_runs_at_other_sizes_than_those_fed():
    with tf.Graph().as_default() as built:
        b = networks.Builder(0)
        x = networks.conv(b, tf.placeholder(tf.float32, (None, None, None, 8), "x"))
        y = x + tf.fill(tf.shape(x), 0.5) * tf.reduce_mean(x, [0, 1])
        tf.identity(networks.conv(b, y), "out")
    graph = built.as_graph_def()
    result, _ = harness.optimize(
        graph, ["out"], "--set", "layout.strategy=optimal", "--feed", "x=1x1x5x8", "--target", "gpu"
    )
    harness.assert_same_values(harness.run(result, ["out"], open_size=3), harness.run(graph, ["out"], open_size=3))


def test_the_comparison_counts_the_transposes_that_all_of_grappler_leaves(tmp_path):
    with tf.Graph().as_default() as built:
        b = networks.Builder(0)
        x = tf.placeholder(tf.float32, (2, 8, 4, 6), "x")
        y = networks.conv(b, tf.identity(tf.transpose(x, [0, 2, 3, 1])))
        tf.identity(tf.nn.softmax(y) + tf.nn.log_softmax(y), "out")
    graph = built.as_graph_def()
    alone, whole = (harness.layout_call(graph, ["out"], "gpu:6.0", alone=alone)() for alone in (True, False))
    assert [sum(node.op == "Transpose" for node in each.node) for each in (alone, whole)] == [4, 1]

    (source := tmp_path / "in.pb").write_bytes(graph.SerializeToString())
    options = ("--target", "gpu:6.0", "--set", "layout.strategy=optimal")
    assert "grappler      1 transpose " in harness.passlens("optimize", source, "-o", tmp_path / "out.pb", *options)
