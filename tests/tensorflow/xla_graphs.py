"""Seeded graphs with all that XLA's clustering has a rule for: variables, control flow, random ops and shapes."""

import contextlib
import random

from harness import tf
from tensorflow.python.ops import control_flow_util_v2

SIDE = 4


@contextlib.contextmanager
def control_flow(style):
    """The style "switch" builds Switch and Merge, and "lowered" and "whole" If and While that ask for that."""
    if style != "switch":
        tf.enable_control_flow_v2()
    control_flow_util_v2._DISABLE_LOWER_USING_SWITCH_MERGE = style == "whole"
    try:
        yield
    finally:
        tf.disable_control_flow_v2()
        control_flow_util_v2._DISABLE_LOWER_USING_SWITCH_MERGE = False


class Builder:
    """Grows one body: the main graph, a branch or a loop's body. Every value is a matrix of SIDE columns."""

    def __init__(self, rng, values, handles, kinds, depth=0):
        self.rng, self.values, self.handles, self.kinds, self.depth = rng, list(values), handles, kinds, depth
        self.effects = []
        self.constants = [tf.constant(0.5, shape=shape) for shape in ([], [SIDE], [SIDE, SIDE])]

    def grow(self, steps):
        for _ in range(steps):
            a, b = self.rng.choice(self.values[-3:]), self.rng.choice(self.values[-10:])
            kind = self.rng.choice([kind for kind in self.kinds if self.depth < 2 or kind not in NESTING])
            awaited = [self.rng.choice(self.values + self.effects * 4)] if self.rng.random() < 0.12 else []
            with tf.control_dependencies(awaited):
                made = getattr(self, kind)(a, b)
            (self.effects if isinstance(made, tf.Operation) else self.values).append(made)
        return self.values[-1]

    def inner(self, *values):
        builder = Builder(self.rng, values, self.handles, self.kinds, self.depth + 1)
        result = builder.grow(self.rng.randrange(1, 8))
        with tf.control_dependencies(builder.effects):
            return result + values[0]

    def unary(self, a, _):
        return self.rng.choice([tf.tanh, tf.abs, tf.identity, tf.sin])(a)

    def binary(self, a, b):
        return self.rng.choice([tf.add, tf.multiply, tf.maximum])(a, b)

    def scaled(self, a, _):
        return a * self.rng.choice(self.constants)

    def wall(self, a, _):
        return tf.raw_ops.Dawsn(x=a)

    def avoided(self, a, _):
        return self.rng.choice([lambda x: tf.check_numerics(x, ""), lambda x: tf.linalg.qr(x)[0]])(a)

    def shape_of(self, a, b):
        shape = self.rng.choice([tf.raw_ops.Shape, lambda input: tf.raw_ops.ShapeN(input=[input, a])[0]])(input=b)
        rebuilt = lambda sizes: tf.stack([sizes[0], SIDE])  # noqa: E731
        return self.rng.choice([tf.abs, tf.identity, rebuilt, lambda sizes: sizes * 1, lambda sizes: sizes])(shape)

    def reshaped(self, a, b):
        return tf.reshape(a, self.shape_of(a, b))

    def filled(self, a, b):
        return tf.fill(self.shape_of(a, b), 1.0)

    def sliced(self, a, b):
        size = self.rng.choice([[SIDE, SIDE], [-1, SIDE], self.shape_of(a, b)])
        return tf.slice(a, self.shape_of(a, b) - self.shape_of(b, a), size)

    def noisy(self, a, b):
        if self.rng.random() < 0.3:
            return tf.reshape(a, tf.random_uniform([2], SIDE, SIDE + 1, tf.int32))
        return tf.random_normal(self.shape_of(a, b))

    def read(self, a, _):
        return a + tf.raw_ops.ReadVariableOp(resource=self.rng.choice(self.handles[:-1]), dtype=tf.float32)

    def write(self, a, _):
        assign = self.rng.choice([tf.raw_ops.AssignVariableOp, tf.raw_ops.AssignAddVariableOp])
        return assign(resource=self.rng.choice(self.handles[:-1]), value=a)

    def count(self, *_):
        with tf.control_dependencies(self.effects[-2:]):
            return tf.raw_ops.AssignAddVariableOp(resource=self.handles[-1], value=tf.constant(1, tf.int64))

    def elsewhere(self, a, _):
        with tf.device("" if self.depth else "/device:CPU:1"):
            return tf.cos(a) * self.rng.choice([self.constants[0], 2.0])

    def call(self, a, b):
        return tf.function(self.inner, autograph=False)(a, b)

    def cond(self, a, b):
        return tf.cond(tf.reduce_sum(b) > 4, lambda: self.inner(a, b), lambda: self.inner(b, a))

    def case(self, a, b):
        index = tf.cast(tf.reduce_sum(tf.abs(b)), tf.int32) % 4
        return tf.switch_case(index, [lambda: self.inner(a, b), lambda: self.inner(b, a), lambda: a + b])

    def loop(self, a, b):
        shapes = [tf.TensorShape([]), tf.TensorShape(None), tf.TensorShape(None)]
        body = lambda i, x, y: [i + 1, tf.tanh(self.inner(x, y, b)), tf.tanh(y)]  # noqa: E731
        return tf.while_loop(lambda i, *_: i < 3, body, [0, a, b], shapes)[1]


NESTING = ("call", "cond", "case", "loop")
PURE = ["unary"] * 6 + ["binary"] * 6 + ["scaled"] * 3 + ["wall"] * 3 + ["reshaped", "filled", "sliced"]
STATEFUL = PURE + ["noisy", "avoided", "read", "read", "write", "write", "count"]
# By the style of control flow.
KINDS = {
    "switch": STATEFUL + ["cond", "loop"],
    "whole": STATEFUL + list(NESTING),
    "lowered": PURE + ["read", "write"] + ["cond", "case", "loop"] * 2,
}


def graph(seed, style="switch", kinds=None, steps=40):
    """A graph and its fetches."""
    rng = random.Random(seed)
    with control_flow(style), tf.Graph().as_default() as built:
        # TensorFlow orders more than eight readers of a feed by their addresses, so each feed has one.
        feeds = [tf.negative(tf.placeholder(tf.float32, (rng.choice([None, SIDE]), SIDE), name)) for name in "xzy"]
        variables = [("v", tf.float32, (SIDE, SIDE)), ("w", tf.float32, (SIDE, SIDE)), ("step", tf.int64, ())]
        handles = [tf.raw_ops.VarHandleOp(dtype=t, shape=s, shared_name=n, name=n) for n, t, s in variables]
        builder = Builder(rng, feeds, handles, kinds or KINDS[style])
        last = builder.grow(steps)
        fetches = [value.name for value in builder.values[3:] if not value.consumers() and rng.random() < 0.9]
        fetches += [tf.identity(last).name, tf.group(last, *builder.effects[-6:]).name]
    return built.as_graph_def(), fetches
