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
