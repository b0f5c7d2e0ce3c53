"""What `fold` computes, against what TensorFlow does."""

import numpy as np
import pytest
import zoo
from zoo import tf, v1

OPS = tf.raw_ops
ANY_NUMBER = {
    **{
        op: lambda a, b, op=op: getattr(OPS, op)(x=a, y=b[0])
        for op in ["AddV2", "Sub", "Mul", "Div", "Maximum", "Minimum"]
    },
    **{
        op: lambda a, b, op=op: getattr(OPS, op)(x=a, y=b)
        for op in ["Less", "LessEqual", "Greater", "Equal", "NotEqual"]
    },
    **{op: lambda a, b, op=op: getattr(OPS, op)(x=a - b) for op in ["Neg", "Abs", "Square", "ZerosLike", "OnesLike"]},
    **{op: lambda a, b, op=op: getattr(OPS, op)(input=a, axis=[0, -1]) for op in ["Sum", "Max", "Min", "Mean"]},
    "Prod": lambda a, b: tf.reduce_prod(a[:2], 0, keepdims=True),
    "AddN": lambda a, b: tf.add_n([a, b, a]),
    "Cast": lambda a, b: tf.cast(tf.cast(tf.cast(a - b, tf.float32) * 1.5, tf.int16), tf.bfloat16),
    "Select": lambda a, b: tf.where(tf.logical_and(a > b, tf.logical_not(a[0] > b[1])), a, b[:, :1]),
    "Reshape": lambda a, b: tf.squeeze(tf.reshape(a, (5, -1, 1))[None], 0),
    "Transpose": lambda a, b: tf.transpose(a, (2, 0, 1)),
    "Slice": lambda a, b: tf.slice(a, (1, 0, 2), (2, -1, 15)),
    "StridedSlice": lambda a, b: a[::-2, None, ..., 17:1:-3][:, :, 1],
    "ReverseV2": lambda a, b: tf.reverse(a, (0, -1)),
    "Tile": lambda a, b: tf.tile(a, (2, 1, 3)),
    "Pad": lambda a, b: tf.pad(tf.pad(a, [[1, 0], [0, 2], [1, 1]]), [[0, 1]] * 3, constant_values=b[0, 0, 0]),
    "ConcatV2": lambda a, b: tf.concat([a, b[:, :2], a[:, :0]], -2),
    "Pack": lambda a, b: tf.stack(tf.unstack(a, axis=1)[::-1], -1),
    "Split": lambda a, b: tf.split(a, 2, 2)[1] - tf.split(b, [3, -1, 7], 2)[1],
    "GatherV2": lambda a, b: tf.gather(a, [[4, 0], [1, 1]], axis=1),
    "Fill": lambda a, b: tf.fill((3, 100), a[0, 0, 1]) + tf.broadcast_to(b[:3, 0, :1], (3, 100)),
    "Range": lambda a, b: tf.range(3, 900, 2) * tf.size(a),
}
FLOATS = [
    "Sqrt",
    "Rsqrt",
    "Reciprocal",
    "Exp",
    "Log",
    "Log1p",
    "Sin",
    "Cos",
    "Tanh",
    "Sigmoid",
    "Floor",
    "Ceil",
    "Round",
]
ONLY_FLOATS = {
    **{op: lambda a, b, op=op: getattr(OPS, op)(x=a) for op in FLOATS},
    **{op: lambda a, b, op=op: getattr(OPS, op)(x=a, y=b) for op in ("RealDiv", "Pow", "SquaredDifference")},
    "Relu": lambda a, b: tf.nn.relu(a - b),
}
ONLY_INTEGERS = {op: lambda a, b, op=op: getattr(OPS, op)(x=a - 3, y=b) for op in ("FloorDiv", "FloorMod", "Mod")}


def run(graph, fetches):
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph, name="")
        return session.run([f"{name}:0" for name in fetches])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "int64"])
def test_each_op_folds_to_what_tensorflow_computes(dtype, tmp_path):
    cases = ANY_NUMBER | (ONLY_FLOATS if "float" in dtype else ONLY_INTEGERS)
    if dtype == "float16":  # a kernel rounds after each term, so the total depends on their order
        cases = {name: make for name, make in cases.items() if name not in ("Sum", "Mean", "AddN")}
    with tf.Graph().as_default() as built:
        # More elements than shape inference folds.
        a, b = (tf.constant(zoo.random.uniform(1, 4, (4, 5, 20)).astype(dtype)) for _ in range(2))
        fetches = [tf.identity(make(a, b), f"out/{name}").op.name for name, make in cases.items()]
    (tmp_path / "in.pb").write_bytes(built.as_graph_def().SerializeToString())
    zoo.optimize(tmp_path / "in.pb", tmp_path / "out.pb", "fold,prune", *(f"--fetch={name}" for name in fetches))
    folded = v1.GraphDef.FromString((tmp_path / "out.pb").read_bytes())
    assert {node.op for node in folded.node} == {"Const", "Identity"}
    for name, got, wanted in zip(fetches, run(folded, fetches), run(built.as_graph_def(), fetches), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), name
        tolerance = {"float16": 2e-2, "float32": 1e-6}.get(dtype, 1e-14)
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), tolerance, tolerance, err_msg=name)


UNCERTAIN = {
    "uint64 from 2^63": lambda: tf.constant(2**63 + 5, tf.uint64) - tf.constant(2**63 + 1, tf.uint64),
    "denormal on the way": lambda: tf.constant(1e-30) * tf.constant(1e-10) * tf.constant(1e30),
    "denormal double": lambda: tf.constant(1e-310, tf.float64) * tf.constant(1e300, tf.float64),
    "denormal compared": lambda: tf.cast(tf.constant(1e-40) > 0, tf.int32),
    "overflow in a sum": lambda: tf.reduce_sum([3e38, 3e38, -3e38]),
    "digits lost in a sum": lambda: tf.add_n([tf.constant(1e8), tf.constant(1.0), tf.constant(-1e8)]),
    "underflow in a product": lambda: tf.reduce_prod([1e-30, 1e-30, 1e30, 1e30]),
    "long float16 sum": lambda: tf.reduce_sum(tf.constant(np.full((5000, 2), 1, "float16")), 0),
    "mean of bytes": lambda: tf.reduce_mean(tf.constant([200, 200], tf.uint8)),
    "rounded twice": lambda: tf.cast(tf.constant(1 + 2**-11 + 2**-30, tf.float64), tf.float16),
}


def test_what_kernels_compute_in_their_own_way_keeps_its_value(tmp_path):
    with tf.Graph().as_default() as built:
        fetches = [tf.identity(make(), "out").op.name for make in UNCERTAIN.values()]
    (tmp_path / "in.pb").write_bytes(built.as_graph_def().SerializeToString())
    zoo.optimize(tmp_path / "in.pb", tmp_path / "out.pb", "fold")
    folded = v1.GraphDef.FromString((tmp_path / "out.pb").read_bytes())
    for name, got, wanted in zip(UNCERTAIN, run(folded, fetches), run(built.as_graph_def(), fetches), strict=True):
        np.testing.assert_array_equal(got, wanted, err_msg=name)
