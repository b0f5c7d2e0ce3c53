"""The graphs that `growth.py` measures. They are written straight to the wire format, so TensorFlow is not needed."""

from collections.abc import Callable, Sequence

DT_FLOAT, DT_INT32, DT_BOOL = 1, 3, 10
BATCH, WIDTH = 2, 4


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def dims(sizes: Sequence[int]) -> bytes:
    return b"".join(field(2, field(1, size)) for size in sizes)


def int_attr(value: int) -> bytes:
    return field(3, value)


def dtype_attr(dtype: int) -> bytes:
    return field(6, dtype)


class Graph:
    """Each method adds a node, and returns its name."""

    def __init__(self) -> None:
        self.nodes: list[bytes] = []

    def encode(self) -> bytes:
        return b"".join(field(1, node) for node in self.nodes) + field(4, field(1, 1000))

    def node(self, op: str, *inputs: str, **attrs: bytes) -> str:
        name = f"{op}_{len(self.nodes)}"
        parts = [field(1, name), field(2, op), *(field(3, tensor) for tensor in inputs)]
        parts += [field(5, field(1, key) + field(2, value)) for key, value in attrs.items()]
        self.nodes.append(b"".join(parts))
        return name

    def op(self, op: str, *inputs: str, **attrs: bytes) -> str:
        return self.node(op, *inputs, T=dtype_attr(DT_FLOAT), **attrs)

    def wall(self, tensor: str) -> str:
        """An op that no backend takes."""
        return self.op("Dawsn", tensor)

    def placeholder(self, shape: Sequence[int] = (BATCH, WIDTH), dtype: int = DT_FLOAT) -> str:
        return self.node("Placeholder", dtype=dtype_attr(dtype), shape=field(7, dims(shape)))

    def weight(self, shape: Sequence[int] = (WIDTH, WIDTH)) -> str:
        zeros = field(1, DT_FLOAT) + field(2, dims(shape))
        return self.node("Const", dtype=dtype_attr(DT_FLOAT), value=field(8, zeros))

    def concat(self, tensors: Sequence[str]) -> str:
        one = field(1, DT_INT32) + field(2, b"") + field(7, 1)
        axis = self.node("Const", dtype=dtype_attr(DT_INT32), value=field(8, one))
        return self.op("ConcatV2", *tensors, axis, N=int_attr(len(tensors)), Tidx=dtype_attr(DT_INT32))

    def add_n(self, tensors: Sequence[str]) -> str:
        return self.op("AddN", *tensors, N=int_attr(len(tensors)))

    def unpack(self, count: int) -> list[str]:
        """Adds a sequence too, and returns its steps."""
        steps = self.op("Unpack", self.placeholder((BATCH, count, WIDTH)), num=int_attr(count), axis=int_attr(1))
        return [f"{steps}:{port}" for port in range(count)]

    def layer(self, tensor: str, weight: str) -> str:
        """One small cluster."""
        return self.op("Tanh", self.op("Relu", self.op("MatMul", tensor, weight)))


Shape = Callable[[Graph, int], None]
"""Adds to a graph a part that repeats this many times."""


def chain(graph: Graph, repeats: int) -> None:
    state = graph.placeholder()
    for _ in range(repeats):
        state = graph.op("Relu", state)


def shared_constant(graph: Graph, repeats: int) -> None:
    state, weight = graph.placeholder(), graph.weight()
    for _ in range(repeats):
        state = graph.wall(graph.layer(state, weight))


def shared_identity(graph: Graph, repeats: int) -> None:
    """A weight behind the Identity that freezing leaves."""
    state, weight = graph.placeholder(), graph.op("Identity", graph.weight())
    for _ in range(repeats):
        state = graph.wall(graph.layer(state, weight))


def shared_placeholder(graph: Graph, repeats: int) -> None:
    """Every step reads a placeholder, and a tensor that is computed from it."""
    state = fed = graph.placeholder()
    computed = graph.op("Relu", fed)
    for _ in range(repeats):
        state = graph.wall(graph.op("Tanh", graph.op("Mul", graph.op("Add", state, fed), computed)))


def unrolled_rnn(graph: Graph, repeats: int) -> None:
    """Several shared constants, a wide fan-out, a wide fan-in, and a cell state that passes beside the wall."""
    hidden, cell = graph.placeholder(), graph.placeholder()
    kernel, recurrent_kernel, bias = graph.weight(), graph.weight(), graph.weight([WIDTH])
    outputs = []
    for step in graph.unpack(repeats):
        gate = graph.op("Add", graph.op("MatMul", step, kernel), graph.op("MatMul", hidden, recurrent_kernel))
        cell = graph.op("Add", cell, graph.wall(graph.op("BiasAdd", gate, bias)))
        hidden = graph.op("Tanh", cell)
        outputs.append(hidden)
    graph.wall(graph.concat(outputs))


def stacked_rnn(graph: Graph, repeats: int) -> None:
    weights = [graph.weight() for _ in range(8)]
    states = [graph.placeholder() for _ in weights]
    for below in graph.unpack(repeats):
        for layer, weight in enumerate(weights):
            below = states[layer] = graph.wall(graph.op("MatMul", graph.op("Add", below, states[layer]), weight))


def bidirectional_rnn(graph: Graph, repeats: int) -> None:
    steps = [graph.op("Relu", graph.wall(step)) for step in graph.unpack(repeats)]
    for direction in (steps, steps[::-1]):
        state, weight = graph.placeholder(), graph.weight()
        for step in direction:
            state = graph.wall(graph.layer(graph.op("Add", state, step), weight))


def applied_twice(graph: Graph, repeats: int) -> None:
    """Each weight has two readers, half the graph apart."""
    state = graph.placeholder()
    weights = [graph.weight() for _ in range(repeats)]
    for weight in weights + weights:
        state = graph.wall(graph.layer(state, weight))


def many_heads(graph: Graph, repeats: int) -> None:
    """The heads share one weight with the far end of their trunk, and another only among themselves."""
    tied, shared = graph.weight(), graph.weight()
    trunk = graph.layer(graph.placeholder(), tied)
    for _ in range(repeats):
        trunk = graph.wall(graph.op("Relu", trunk))
    for weight in [tied, shared] * repeats:
        graph.wall(graph.layer(trunk, weight))


def wide_concat(graph: Graph, repeats: int) -> None:
    source = graph.op("Relu", graph.placeholder())
    graph.wall(graph.concat([graph.op("Tanh", source) for _ in range(repeats)]))


def wide_sum(graph: Graph, repeats: int) -> None:
    graph.wall(graph.add_n([graph.op("Tanh", step) for step in graph.unpack(repeats)]))


def mixed_concat(graph: Graph, repeats: int) -> None:
    """One input in a hundred passes through a wall, and as many come from walls of their own."""
    inputs = []
    for index, step in enumerate(graph.unpack(repeats)):
        inputs.append(graph.op("Tanh", graph.wall(step) if index % 100 == 50 else step))
        inputs.append(graph.wall(graph.placeholder()))
    graph.wall(graph.concat(inputs))


def control_hub(graph: Graph, repeats: int) -> None:
    """One NoOp waits for a constant and two other members of each cluster."""
    state, awaited = graph.placeholder(), []
    for _ in range(repeats):
        weight = graph.weight()
        product = graph.op("MatMul", state, weight)
        activation = graph.op("Relu", product)
        awaited += [weight, product, activation]
        state = graph.wall(activation)
    hub = graph.node("NoOp", *(f"^{name}" for name in awaited))
    graph.op("Identity", state, f"^{hub}")


def control_chain(graph: Graph, repeats: int) -> None:
    """Layers that share a weight run one after another, joined only by control edges."""
    fed, weight = graph.placeholder(), graph.weight()
    last = graph.layer(fed, weight)
    for _ in range(repeats):
        graph.wall(last)
        last = graph.op("Relu", graph.op("MatMul", fed, weight, f"^{last}"))


def two_branches(graph: Graph, repeats: int) -> None:
    """Both branches of a conditional read one weight, and every step of a sequence."""
    switch = graph.op("Switch", graph.placeholder(), graph.placeholder((), DT_BOOL))
    weight, steps = graph.weight(), graph.unpack(repeats)
    ends = []
    for port in (0, 1):
        state = f"{switch}:{port}"
        for step in steps:
            state = graph.wall(graph.layer(graph.op("Add", state, step), weight))
        ends.append(state)
    graph.op("Merge", *ends, N=int_attr(len(ends)))


def convolutions(graph: Graph, repeats: int) -> None:
    ones = field(1, b"".join(field(3, 1) for _ in range(4)))
    state = graph.placeholder((BATCH, 8, 8, WIDTH))
    for _ in range(repeats):
        kernel = graph.weight((1, 1, WIDTH, WIDTH))
        state = graph.op("Relu", graph.op("Conv2D", state, kernel, strides=ones, padding=field(2, "SAME")))


def scaled_residuals(graph: Graph, repeats: int) -> None:
    """Residual blocks that share a scalar, which XLA clones for each. Every tenth has a wall in its arm."""
    state, scalar = graph.placeholder(), graph.weight(())
    for index in range(repeats):
        arm = graph.op("Mul", graph.op("Relu", graph.op("MatMul", state, graph.weight())), scalar)
        state = graph.op("AddV2", state, graph.wall(arm) if index % 10 == 0 else arm)


def training_step(graph: Graph, repeats: int) -> None:
    """Layers on variables, a pass back through them, and an update of each variable under one NoOp."""
    floats = dtype_attr(DT_FLOAT)
    state, rate, layers = graph.placeholder(), graph.weight(()), []
    for index in range(repeats):
        handle = graph.node("VarHandleOp", dtype=floats, shape=field(7, dims((WIDTH, WIDTH))))
        weights = graph.node("ReadVariableOp", handle, dtype=floats)
        layers.append((handle, weights, state))
        state = graph.op("Tanh", graph.op("MatMul", state, weights))
        if index % 50 == 0:
            state = graph.wall(state)
    updates = []
    for handle, weights, below in reversed(layers):
        gradient = graph.op("MatMul", below, state, transpose_a=field(5, 1))
        updates.append(graph.op("ResourceApplyGradientDescent", handle, rate, gradient))
        state = graph.op("MatMul", state, weights)
    graph.node("NoOp", *(f"^{update}" for update in updates))


def conditionals(graph: Graph, repeats: int) -> None:
    """One two-way branch after another, each on a condition of its own."""
    state, zero = graph.placeholder(), graph.weight(())
    for _ in range(repeats):
        switch = graph.op("Switch", state, graph.op("Less", graph.op("L2Loss", state), zero))
        arms = [graph.op("Tanh", graph.op("Neg", f"{switch}:{port}")) for port in (0, 1)]
        state = graph.op("Merge", *arms, N=int_attr(2))


CLUSTERING_SHAPES: list[Shape] = [
    chain,
    shared_constant,
    shared_identity,
    shared_placeholder,
    unrolled_rnn,
    stacked_rnn,
    bidirectional_rnn,
    applied_twice,
    many_heads,
    wide_concat,
    wide_sum,
    mixed_concat,
    control_hub,
    control_chain,
    two_branches,
]
XLA_SHAPES: list[Shape] = [scaled_residuals, training_step, conditionals]
LAYOUT_SHAPES: list[Shape] = [convolutions]
