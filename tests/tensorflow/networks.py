"""Random networks, from every kind of op that the layout pass has a rule for, and some that it has none for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from harness import tf

Tensor = Any
Layer = Callable[["Builder", Tensor], Tensor]
LAYERS: list[Layer] = []


def layer(make: Layer) -> Layer:
    LAYERS.append(make)
    return make


class Builder:
    """Every image has one shape, so that any two can meet. Its axes differ in size, so that mixing them up shows."""

    def __init__(self, seed: int, rank: int = 4, channels_first: bool = False) -> None:
        self.random = np.random.default_rng(seed)
        self.rank, self.first = rank, channels_first
        self.spatial = [3, 4, 6][5 - rank :]
        self.shape = self.arrange(2, self.spatial, 8)
        self.format = "".join(self.arrange("N", list("DHW"[5 - rank :]), "C"))
        self.channel_axis = self.format.index("C")
        self.spatial_axes = [axis for axis in range(1, rank) if axis != self.channel_axis]
        self.images: list[Tensor] = []
        self.extras: list[Tensor] = []

    def arrange(self, batch: Any, spatial: list[Any], channels: Any) -> list[Any]:
        return [batch, channels, *spatial] if self.first else [batch, *spatial, channels]

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def other(self) -> Tensor:
        return self.pick(*self.images)

    def weight(self, *shape: int) -> Tensor:
        return tf.constant(self.random.uniform(-0.3, 0.3, shape).astype("f"))

    def axis(self) -> int:
        return int(self.random.integers(-self.rank, self.rank))

    def ints(self, values: Any) -> Tensor:
        """A constant, sometimes int64, sometimes behind an Identity."""
        constant = tf.constant(values, self.pick(tf.int32, tf.int32, tf.int32, tf.int64))
        return self.pick(constant, constant, constant, tf.identity(constant))

    def window(self, size: int) -> list[int]:
        return self.arrange(1, [1] * (self.rank - 3) + [size], 1)


@layer
def conv(b: Builder, x: Tensor) -> Tensor:
    filters = b.weight(*[1] * (b.rank - 4), 1, 3, 8, 8)
    op = tf.raw_ops.Conv2D if b.rank == 4 else tf.raw_ops.Conv3D
    return op(input=x, filter=filters, strides=b.window(1), padding="SAME", data_format=b.format)


@layer
def explicit_conv(b: Builder, x: Tensor) -> Tensor:
    if b.rank == 5:
        return x
    padding = b.arrange([0, 0], [[1, 0], [1, 3]], [0, 0])
    return tf.nn.conv2d(x, b.weight(2, 3, 8, 8), b.window(1), padding, data_format=b.format, dilations=b.window(2))


@layer
def depthwise(b: Builder, x: Tensor) -> Tensor:
    if b.rank == 5:
        return x
    return tf.nn.depthwise_conv2d_native(x, b.weight(1, 3, 8, 1), b.window(1), "SAME", data_format=b.format)


@layer
def bias(b: Builder, x: Tensor) -> Tensor:
    return tf.nn.bias_add(x, b.weight(8), "NCHW" if b.first else "NHWC")


@layer
def pool(b: Builder, x: Tensor) -> Tensor:
    ops = (tf.raw_ops.MaxPool, tf.raw_ops.MaxPoolV2) if b.rank == 4 else (tf.raw_ops.MaxPool3D,)
    arguments = {"ksize": b.window(2), "strides": b.window(1), "padding": "SAME", "data_format": b.format}
    op = b.pick(*ops, None)
    if op is tf.raw_ops.MaxPoolV2 and not b.first:
        # A CPU has no NCHW kernel for it, so only its wiring is compared.
        b.extras.append(tf.identity(op(input=x, **arguments), "unrunnable"))
        return x
    if op is None and b.rank == 4:
        return tf.raw_ops.AvgPool(value=x, **arguments)
    return x if op in (None, tf.raw_ops.MaxPoolV2) else op(input=x, **arguments)


@layer
def batch_norm(b: Builder, x: Tensor) -> Tensor:
    scale, offset, mean, variance = (tf.abs(b.weight(8)) + 0.5 for _ in range(4))
    y, batch_mean, _ = tf.nn.fused_batch_norm(x, scale, offset, mean, variance, 1e-3, b.format, b.pick(True, False))
    return b.pick(y, y + 0 * tf.reduce_sum(batch_mean))


@layer
def unary(b: Builder, x: Tensor) -> Tensor:
    return b.pick(tf.nn.relu, tf.tanh, tf.identity, tf.nn.elu, tf.sigmoid, tf.nn.softsign, tf.nn.softmax)(x)


@layer
def binary(b: Builder, x: Tensor) -> Tensor:
    low = b.pick([], [1], b.shape[-1:], b.shape[-2:], b.shape[1:], b.arrange(1, [1] * (b.rank - 2), 8))
    y = b.pick(b.other(), b.other(), x, b.weight(*low), b.weight(*low))
    op = b.pick(tf.add, tf.subtract, tf.multiply, tf.maximum)
    return op(x, y) if b.pick(True, False) else op(y, x)


@layer
def add_n(b: Builder, x: Tensor) -> Tensor:
    return tf.add_n([x, b.other(), b.other()]) / 3


@layer
def select(b: Builder, x: Tensor) -> Tensor:
    if b.pick(True, False):
        return tf.where(b.pick(x > 0.2, tf.constant([True, False]), tf.constant(True)), x, b.other())
    condition = b.pick(x > 0.2, x > 0.2, np.arange(b.shape[-1]) % 3 == 0, np.array([True]), True)
    return tf.where_v2(condition, x, b.pick(b.other(), b.other(), 0.5, b.weight(b.shape[-1]), b.weight(*b.shape[1:])))


@layer
def betainc(b: Builder, x: Tensor) -> Tensor:
    return tf.betainc(tf.abs(x) + 1, b.pick(2.0, tf.abs(b.other()) + 1), tf.sigmoid(x))


@layer
def split_and_join(b: Builder, x: Tensor) -> Tensor:
    axis = b.pick(b.channel_axis, b.spatial_axes[-1], -1, 0)
    first, second = tf.split(x, b.pick(2, [1, -1]), axis)
    if b.pick(True, False):
        return tf.concat([second, first], axis)
    return tf.raw_ops.Concat(concat_dim=axis % b.rank, values=[second, tf.nn.relu(first)])


@layer
def pad_and_slice(b: Builder, x: Tensor) -> Tensor:
    paddings = b.ints(b.arrange([0, 0], [[0, 0], [1, 0], [1, 2]][5 - b.rank :], [0, 1]))
    x = b.pick(tf.pad, lambda *a: tf.pad(*a, "REFLECT"), lambda *a: tf.pad(*a, constant_values=0.5))(x, paddings)
    if b.pick(True, False):
        return tf.slice(x, [0] * b.rank, b.shape)
    return x[tuple(slice(b.pick(None, 0), size) for size in b.shape)]


@layer
def partial_slice(b: Builder, x: Tensor) -> Tensor:
    if b.rank == 5:
        return x  # with four bounds it would crash Grappler, and the test with it
    end = b.pick(9, tf.identity(9))
    return b.pick(
        lambda: x[:, :end], lambda: x[..., ::-1], lambda: x[:, ::-1, :, :end], lambda: x[:, :, None][:, :, 0]
    )()


@layer
def tile_and_reverse(b: Builder, x: Tensor) -> Tensor:
    tiled = tf.tile(tf.reverse(x, b.ints([b.axis()])), b.ints(b.window(2)))
    return tf.split(tiled, 2, b.spatial_axes[-1])[1]


@layer
def reduce(b: Builder, x: Tensor) -> Tensor:
    everything = list(range(b.rank))
    axes = b.pick(b.spatial_axes, [b.channel_axis], everything, everything[1:], [0, *b.spatial_axes], [b.axis()], 1)
    keep = b.pick(True, False)
    reduced = b.pick(tf.reduce_mean, tf.reduce_max, tf.reduce_sum)(x, b.ints(axes), keep)
    b.extras.append(reduced)
    return x - reduced / 9 if keep or reduced.shape.as_list() in ([], b.shape[-1:]) else x


@layer
def squeeze(b: Builder, x: Tensor) -> Tensor:
    pooled = tf.reduce_mean(x, b.spatial_axes, True)
    b.extras.append(
        tf.squeeze(pooled, b.pick(b.spatial_axes, [a - b.rank for a in b.spatial_axes], b.spatial_axes[:1]))
    )
    return x


@layer
def shape_and_fill(b: Builder, x: Tensor) -> Tensor:
    dtype = b.pick(tf.int32, tf.int64)
    shape = b.pick(tf.shape(x, out_type=dtype), tf.shape_n([x, b.other(), b.weight(3)], dtype)[b.pick(0, 1)])
    b.extras.append(shape)
    return x + tf.fill(shape, 0.25)


@layer
def identity_n(b: Builder, x: Tensor) -> Tensor:
    first, _, third = tf.identity_n([x, b.weight(3), b.other()])
    return first - third / 2


@layer
def quantize(b: Builder, x: Tensor) -> Tensor:
    axis = b.pick(-1, 0, b.channel_axis)
    unused = tf.zeros([] if axis < 0 else [b.shape[axis]])
    # Few bits would let a rounding difference flip a step.
    return tf.raw_ops.QuantizeAndDequantizeV2(input=x, input_min=unused, input_max=unused, num_bits=20, axis=axis)


@layer
def own_transposes(b: Builder, x: Tensor) -> Tensor:
    order = b.pick([0, *range(2, b.rank), 1], [0, b.rank - 1, *range(1, b.rank - 1)])
    paddings = [[0, 0]] * (b.rank - 1) + [[1, 2]]
    padded = tf.transpose(tf.pad(tf.transpose(x, order), b.ints(paddings)), b.ints(np.argsort(order).tolist()))
    return tf.slice(padded, [0] * b.rank, b.shape)


@layer
def on_the_cpu(b: Builder, x: Tensor) -> Tensor:
    with tf.device(b.pick("/cpu:0", "/device:GPU:0", "/job:worker")):
        return b.pick(conv, unary)(b, x)


def inner_chain(b: Builder, x: Tensor) -> Tensor:
    for _ in range(b.pick(1, 2)):
        x = b.pick(conv, unary, bias, binary)(b, x)
    return x


@layer
def branch(b: Builder, x: Tensor) -> Tensor:
    # After a batch norm the mean is 0, and with that as the threshold, rounding would choose the branch.
    return tf.cond(tf.reduce_mean(x) > 0.0123, lambda: inner_chain(b, x), lambda: inner_chain(b, x))


@layer
def loop(b: Builder, x: Tensor) -> Tensor:
    invariants = (tf.TensorShape([]), tf.TensorShape([None, *b.shape[1:]]))
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, inner_chain(b, y)), (0, x), invariants)[1]


@layer
def call(b: Builder, x: Tensor) -> Tensor:
    return bias(b, tf.function(tf.tanh)(x))


@layer
def gradient(b: Builder, x: Tensor) -> Tensor:
    earlier = len(x.graph.get_operations())
    # A gradient through a batch norm sums to zero, and then only rounding errors are left to compare.
    # So no weight comes before one, and x is added to the result.
    y = b.pick(conv, depthwise, bias, batch_norm, unary, pool)(b, x)
    y = b.pick(conv, depthwise, bias, unary, pool)(b, y)
    weights = [op.outputs[0] for op in x.graph.get_operations()[earlier:] if op.type == "Const"]
    found = tf.gradients(tf.square(y), [x, *(w for w in weights if w.dtype == tf.float32)])
    b.extras.extend(each for each in found[1:] if each is not None)
    return found[0] + x


def network(seed: int, rank: int, channels_first: bool, more: Sequence[Layer] = ()) -> tuple[tf.GraphDef, list[str]]:
    """A graph and its fetches."""
    with tf.Graph().as_default() as graph:
        b = Builder(seed, rank, channels_first)
        x = tf.placeholder(tf.float32, [b.pick(2, None), *b.shape[1:]], "x")
        b.images.append(x)
        for _ in range(b.pick(3, 6, 10)):
            make = b.pick(*LAYERS, *[conv] * 7, *more)
            b.images.append(make(b, b.pick(b.images[-1], b.images[-1], b.other())))
        outputs = [b.pick(tensor, tf.identity(tensor), tf.identity(tensor)) for tensor in [b.images[-1], *b.extras]]
    return graph.as_graph_def(add_shapes=b.pick(True, False)), sorted({tensor.op.name for tensor in outputs})


def runnable(graph: tf.GraphDef, fetches: Sequence[str]) -> list[str]:
    inputs = {node.name: "".join(node.input) for node in graph.node}
    return [name for name in fetches if "unrunnable" not in name + inputs[name]]
