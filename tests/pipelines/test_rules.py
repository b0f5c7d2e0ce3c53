"""Every lifting rule gives TensorFlow's own batches. Most sizes are 3, as the batch is: a wrong axis still fits."""

import inspect
import re

import numpy as np
import pytest
from pipelines import MANUAL, OPS_WITH_STATE, assert_same_batches, graph_of, tf, vectorize

raw = tf.raw_ops
ROWS = 7
random = np.random.default_rng(0)


def floats(*shape):
    return random.uniform(0.1, 0.9, (ROWS, *shape)).astype("f")


def ints(*shape, below=3, dtype=np.int32):
    return random.integers(0, below, (ROWS, *shape)).astype(dtype)


def complexes(*shape):
    return (floats(*shape) + 1j * floats(*shape)).astype(np.complex64)


def texts(pattern, *shape):
    return np.vectorize(pattern.format)(ints(*shape, below=90) + 10).astype(object)


def records():
    def record(index):
        example = tf.train.Example()
        example.features.feature["x"].float_list.value.extend(random.random(3))
        example.features.feature["some"].int64_list.value.extend(range(index % 3))
        if index % 2:
            example.features.feature["odd"].int64_list.value.append(index)
        return example.SerializeToString()

    return [record(index) for index in range(ROWS)]


SCALAR, VECTOR, MATRIX, CUBE = floats(), floats(3), floats(3, 3), floats(3, 3, 3)
IMAGES, VOLUMES = floats(3, 4, 4, 4), floats(3, 3, 3, 3, 3)
WORDS = texts(" Word{} ", 3)
DENSE = {"x": tf.io.FixedLenFeature([3], tf.float32), "odd": tf.io.FixedLenFeature([], tf.int64, -1)}
WEIGHTS = tf.constant(floats(3)[:3])


def late(value, dtype=None):
    """A capture, whose value is not known inside the function. Python would copy a small constant into it."""
    with tf.init_scope():
        tensor = tf.constant(value, dtype)
    graph = tf.compat.v1.get_default_graph()
    return graph._function_captures._create_placeholder_helper(graph, tensor, "late")


def shaped(tensor, *shape):
    return tf.ensure_shape(tensor, shape)


def call(op, x, **settings):
    names = inspect.signature(getattr(raw, op)).parameters
    return getattr(raw, op)(**dict(zip(names, x if isinstance(x, tuple) else (x,), strict=False)), **settings)


def each(ops, **settings):
    return lambda *x: tuple(call(op, x, **settings) for op in ops.split())


def broadcasts(ops):
    """Stacked with stacked of each rank, and with shared on either side."""

    def apply(scalar, vector, matrix):
        shared = tf.constant((np.arange(27).reshape(3, 3, 3) % 3 + 1).astype(matrix.dtype.as_numpy_dtype))
        pairs = [(scalar, matrix), (matrix, vector), (vector, shared), (shared[0, 0], scalar), (matrix, matrix)]
        return tuple(call(op, pair) for op in ops.split() for pair in pairs)

    return apply


def pool(op, x, rank):
    return call(op, x, ksize=[1, *[2] * (rank - 2), 1], strides=[1] * rank, padding="VALID")


FULL = {
    "unary": (
        MATRIX,
        each("""Identity Snapshot StopGradient PreventGradient Abs Acos Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Elu
            Erf Erfc Exp Expm1 Floor Inv IsFinite IsInf IsNan LeakyRelu Lgamma Log Log1p Neg OnesLike Reciprocal Relu
            Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square Tan Tanh ZerosLike Erfinv
            Ndtri Dawsn Expint FresnelCos FresnelSin Spence BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1
            BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 FakeQuantWithMinMaxArgs AsString"""),
    ),
    "unary with settings": (
        MATRIX,
        lambda x: (
            tf.acosh(x + 1),
            tf.cast(x * 9, tf.int32),
            raw.Bucketize(input=x, boundaries=[0.3, 0.6]),
            raw.FakeQuantWithMinMaxVars(inputs=x, min=0.0, max=1.0),
            tf.bitcast(x, tf.uint8),
            tf.bitcast(tf.bitcast(x, tf.uint8), tf.int32),
            tf.logical_not(x > 0.5),
        ),
    ),
    "unary on complex": (complexes(3), each("Angle ComplexAbs Conj Imag Real FFT IFFT")),
    "unary on integers": (ints(3, below=999), each("Invert PopulationCount UnicodeScript")),
    "binary": (
        (SCALAR, VECTOR, MATRIX),
        broadcasts("""Add AddV2 Atan2 Complex Div DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual Igamma Igammac
            IgammaGradA Less LessEqual Maximum Minimum Mod Mul MulNoNan NextAfter NotEqual Pow RealDiv Sub Xdivy Xlogy
            SquaredDifference Xlog1py"""),
    ),
    "binary on integers": (
        (ints() + 2, ints(3) + 2, ints(3, 3) + 2),
        broadcasts("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift TruncateDiv TruncateMod"),
    ),
    "binary on whole floats": (
        tuple(ints(*shape).astype("f") + 2 for shape in [(), (3,), (3, 3)]),
        broadcasts("Polygamma Zeta"),
    ),
    "binary on flags": ((SCALAR > 0.5, VECTOR > 0.5, MATRIX > 0.5), broadcasts("LogicalAnd LogicalOr")),
    "equal, as == writes it": ((ints(), ints(3)), lambda a, b: (a == b, b != 1, b == [0, 1, 2])),
    "alike": (
        (VECTOR, floats(3)),
        lambda a, b: (
            tf.add_n([a, b, tf.ones(3)]),
            *tf.identity_n([a, tf.ones(2)]),
            raw.ApproximateEqual(x=a, y=tf.fill([3], 0.5), tolerance=0.2),
            tf.linalg.cross(a, [1.0, 2, 3]),
            raw.Betainc(a=a, b=2.0, x=b),
        ),
    ),
    "select": (
        (SCALAR, VECTOR, MATRIX),
        lambda s, v, m: (
            tf.where(v > 0.5, s, m),
            tf.where([True, False, True], s, 0.0),
            raw.Select(condition=s > 0.5, x=m, y=tf.eye(3)),
            raw.Select(condition=m > 0.5, x=tf.eye(3), y=m),
            raw.Select(condition=[True, False, True], x=v, y=-v),
            raw.Select(condition=late(True), x=v, y=tf.ones(3)),
        ),
    ),
    "clip": (
        (SCALAR, VECTOR),
        lambda s, v: tuple(
            call("ClipByValue", x) for x in [(v, 0.3, 0.6), (v, s, 0.7), ([0.2, 0.5, 0.8], 0.3, s), (v, v * v, v)]
        ),
    ),
    "bias": (
        (VECTOR, MATRIX, VOLUMES),
        lambda v, m, big: (tf.nn.bias_add(m, [1.0, 2, 3]), tf.nn.bias_add(m, v), tf.nn.bias_add(big, [1.0, 2, 3])),
    ),
    "bias, channels first": (floats(3, 3, 3, 3), lambda x: tf.nn.bias_add(x, [1.0, 2, 3], "NCHW")),
    "last axes": (
        CUBE,
        lambda x: (
            *each("Softmax LogSoftmax RGBToHSV HSVToRGB MatrixDeterminant")(x),
            *tf.math.top_k(x, 2),
            raw.NthElement(input=x, n=1),
            *each("AdjustContrastv2 AdjustHue AdjustSaturation")(x, 0.5),
            tf.linalg.band_part(x, 0, 1),
            *each("MatrixInverse Cholesky")(x + 9 * tf.eye(3)),
        ),
    ),
    "spectra": (
        floats(4, 4),
        lambda x: (
            tf.signal.irfft(tf.signal.rfft(x)),
            tf.signal.irfft2d(tf.signal.ifft2d(tf.signal.fft2d(tf.signal.rfft2d(x)))),
        ),
    ),
    "reshape": (
        MATRIX,
        lambda x: (
            tf.reshape(x, [-1]),
            tf.reshape(x, tf.constant([1, 9], tf.int64)),
            shaped(raw.Reshape(tensor=x, shape=late([9], tf.int64)), 9),
            tf.reshape(x[:0], [0, 2]),
            tf.reshape(x[0, :1], []),
            tf.reshape(x, [tf.shape(x)[0], 1, -1]),
        ),
    ),
    "transpose": (
        (MATRIX, complexes(3, 3)),
        lambda x, z: (
            tf.transpose(x),
            raw.Transpose(x=x, perm=tf.constant([-1, 0], tf.int64)),
            shaped(raw.Transpose(x=x, perm=late([-1, 0])), 3, 3),
            raw.ConjugateTranspose(x=z, perm=[1, 0]),
        ),
    ),
    "expand and squeeze": (
        floats(1, 3, 1),
        lambda x: (
            *(tf.expand_dims(x, axis) for axis in (0, 2, -1, -4)),
            tf.squeeze(x),
            tf.squeeze(x, [0]),
            tf.squeeze(x, [-1]),
            tf.squeeze(x[0, :, 0]),
        ),
    ),
    "pack and unpack": (
        MATRIX,
        lambda x: tuple(y for axis in (0, 1, -1) for y in [*tf.unstack(x, axis=axis), tf.stack([x, tf.eye(3)], axis)]),
    ),
    "concat and split": (
        MATRIX,
        lambda x: tuple(
            y
            for axis in (0, 1, -2)
            for y in [tf.concat([tf.eye(3), x], axis), *tf.split(x, 3, axis), *tf.split(x, [1, -1], axis)]
        ),
    ),
    "reduce": (
        CUBE,
        lambda x: tuple(
            call(op, (data, tf.constant(axes, dtype)), keep_dims=keep)
            for ops, data in [("Sum Prod Mean Max Min EuclideanNorm", x), ("All Any", x > 0.5)]
            for op in ops.split()
            for axes, dtype, keep in [(0, tf.int32, False), ([0, -1], tf.int64, True), ([], tf.int32, False)]
        ),
    ),
    "along one axis": (
        MATRIX,
        lambda x: tuple(
            y
            for axis in (0, -1)
            for y in [
                *each("ArgMax ArgMin Cumsum Cumprod CumulativeLogsumexp")(x, axis),
                tf.reverse(x, [axis]),
                tf.roll(x, 1, axis),
            ]
        ),
    ),
    "axes known only at run time": (
        MATRIX,
        lambda x: tuple(shaped(raw.Sum(input=x, axis=late(axis)), 3) for axis in (0, -1)),
    ),
    "slice": (MATRIX, lambda x: (tf.slice(x, [1, 0], [-1, 2]), shaped(tf.slice(x, [0, 0], late([1, 2])), 1, 2))),
    "strided slice": (
        CUBE,
        lambda x: (x[0], x[::-1, 1:], x[..., 1], x[None, -1, ..., None, ::2], x[late(-1)], x[1, 1, 1][None]),
    ),
    "pad": (
        MATRIX,
        lambda x: (
            tf.pad(x, [[1, 0], [0, 2]]),
            tf.pad(x, tf.constant([[1, 0], [0, 2]], tf.int64), constant_values=7),
            tf.pad(x, [[1, 0], [0, 2]], "REFLECT"),
            shaped(tf.pad(x, late([[1, 1], [0, 0]])), 5, 3),
        ),
    ),
    "tile": (MATRIX, lambda x: (tf.tile(x, [2, 1]), shaped(tf.tile(x, late([1, 2])), 3, 6))),
    "broadcast and fill": (
        (SCALAR, VECTOR),
        lambda s, v: (
            tf.broadcast_to(v, [3, 3]),
            tf.broadcast_to(s, tf.constant([3], tf.int64)),
            tf.fill(tf.constant([3, 2], tf.int64), s),
        ),
    ),
    "one hot": (ints(3), lambda x: tuple(tf.one_hot(x, 3, axis=axis) for axis in (-1, 0, 1))),
    "matmul": (
        (MATRIX, floats(3, 3)),
        lambda a, b: tuple(
            raw.MatMul(a=x, b=y, transpose_a=flip_x, transpose_b=flip_y)
            for x, y in [(a, WEIGHTS), (WEIGHTS, b), (a, b)]
            for flip_x in (False, True)
            for flip_y in (False, True)
        ),
    ),
    "complex matmul": (complexes(3, 3), lambda z: raw.MatMul(a=z, b=z * z, transpose_a=True, transpose_b=True)),
    "batch matmul": (
        (MATRIX, CUBE),
        lambda m, c: (
            raw.BatchMatMulV2(x=m, y=c),
            raw.BatchMatMulV2(x=CUBE[0], y=m, adj_x=True),
            raw.BatchMatMulV3(x=c, y=WEIGHTS, Tout=tf.float32),
            raw.BatchMatMul(x=c, y=CUBE[0]),
            tf.einsum("ij,...jz->...zi", m, c),
            tf.einsum("ij,jk->k", WEIGHTS, m),
        ),
    ),
    "gather": (
        (CUBE, ints(3, 3)),
        lambda x, at: (
            *(
                raw.GatherV2(params=params, indices=indices, axis=axis, batch_dims=batch_dims)
                for params, indices in [(x, [[2, 0], [1, 1], [0, 2]]), (CUBE[0], at), (x, at)]
                for axis, batch_dims in [(0, 0), (1, 0), (-1, 0), (1, 1), (2, -1)]
            ),
            raw.Gather(params=WEIGHTS, indices=at),
            tf.gather_nd(CUBE[0], at),
        ),
    ),
    "shape": (MATRIX, lambda x: (raw.Shape(input=x, out_type=tf.int64), raw.Size(input=x), raw.Rank(input=x))),
    "shape known only at run time": (
        MATRIX,
        lambda x: (lambda y: (raw.Shape(input=y), raw.Size(input=y), raw.Rank(input=y)))(tf.tile(x, late([1, 2]))),
    ),
    "convolution": (
        IMAGES,
        lambda x: (
            tf.nn.conv2d(x, floats(2, 4, 2)[:2], 1, "SAME"),
            tf.nn.depthwise_conv2d(x, floats(2, 4, 2)[:2], [1] * 4, "VALID"),
            raw.Dilation2D(input=x, filter=floats(2, 4)[:2], strides=[1] * 4, rates=[1] * 4, padding="SAME"),
            raw.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1] * 4, padding="SAME"),
            *(pool(op, x, 4) for op in ("AvgPool", "MaxPool")),
            *each("DepthToSpace SpaceToDepth", block_size=2)(x),
            *each("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea")(x, [3, 5]),
            raw.LRN(input=x),
            tf.image.extract_patches(x, [1, 2, 2, 1], [1] * 4, [1] * 4, "VALID"),
            tf.reduce_sum(raw.ResizeBilinear(images=tf.tile(x, late([1, 2, 1, 1])), size=late([1, 2]))),
        ),
    ),
    "volumes": (
        VOLUMES,
        lambda x: (
            tf.nn.conv3d(x, floats(2, 2, 3, 2)[:2], [1] * 5, "SAME"),
            *(pool(op, x, 5) for op in ("AvgPool3D", "MaxPool3D")),
        ),
    ),
    "strings": (
        WORDS,
        lambda x: (
            *each("StringLength StringLower StringUpper StringStrip")(x),
            *each("StringToHashBucket StringToHashBucketFast", num_buckets=9)(x),
            tf.strings.to_hash_bucket_strong(x, 9, [1, 2]),
            tf.strings.regex_replace(x, "o.", "-"),
            tf.strings.regex_full_match(x, ".*1.*"),
            raw.RegexReplace(input=x, pattern="o.", rewrite="-"),
            raw.RegexFullMatch(input=x, pattern=".*1.*"),
            tf.io.decode_base64(tf.io.encode_base64(x)),
            tf.io.decode_compressed(x),
            tf.strings.unicode_transcode(x, "UTF-8", "UTF-16-BE"),
            tf.strings.to_number(tf.strings.substr(x, 5, 2)),
            tf.strings.join([x, "-", ["a", "b", "c"], x]),
            tf.strings.reduce_join(x, separator="+"),
        ),
    ),
    "bytes": (
        texts("ab{}"),
        lambda x: (
            tf.reshape(tf.cast(tf.io.decode_raw(x, tf.uint8), tf.float32) / 255, [2, 2]),
            shaped(tf.io.decode_raw(x, tf.int16, fixed_length=6), 3),
        ),
    ),
    "csv": (texts("{},?,w"), lambda x: tuple(tf.io.decode_csv(x, [0, 1.5, ""], na_value="?"))),
    "example": (records(), lambda x: tf.io.parse_single_example(x, DENSE, example_names="name")),
    "old example": (
        records(),
        lambda x: tuple(
            raw.ParseSingleExample(
                serialized=x,
                dense_defaults=[tf.zeros([0]), tf.constant(-1, tf.int64)],
                num_sparse=0,
                sparse_keys=[],
                dense_keys=["x", "odd"],
                sparse_types=[],
                dense_shapes=[[3], []],
            ).dense_values
        ),
    ),
    "calls": (VECTOR, tf.function(lambda x: tf.function(lambda y: (y * 2, tf.ones(2)))(x + 1))),
    "results that are shared, or arguments": (
        VECTOR,
        lambda x: (x, x, tf.constant("a"), tf.ones([2, 0]), tf.ones(2, tf.uint16), tf.unstack(WEIGHTS)[2], WEIGHTS),
    ),
}

# With the ops that must stay.
PARTIAL = {
    "varying shape": (VECTOR, lambda x: tf.reduce_sum(tf.unique(tf.round(x * 2)).y) + 1, "Sum Unique"),
    "static output of an op without a rule": (VECTOR, lambda x: tf.unique(tf.round(x * 2)).idx + 1, "Unique"),
    "two stages": (VECTOR, lambda x: tf.unique(tf.unique(tf.round(x * 2)).idx * 2).idx, "Unique Unique"),
    "enclosed": (
        VECTOR,
        lambda x: (lambda y, at: tf.gather(y, 0 * at) * 2)(*tf.unique(tf.round(x * 2))),
        "GatherV2 Mul Unique",
    ),
    "stacked setting": ((MATRIX, ints(2, below=2)), lambda x, at: tf.slice(x, at, [2, 2]) * 2, "Slice"),
    "stacked range": (ints(), lambda n: tf.reduce_sum(tf.range(n + 1)) * 2, "Range Sum"),
    "rows selected": (MATRIX, lambda x: raw.Select(condition=x[0] > 0.5, x=x, y=-x), "Select"),
    "pad at its rank limit": (floats(*[2] * 6), lambda x: tf.pad(x, [[1, 0]] * 6), "Pad"),
    "mirror at its rank limit": (floats(*[2] * 5), lambda x: tf.pad(x, [[1, 0]] * 5, "REFLECT"), "MirrorPad"),
    "slice at its rank limit": (floats(*[2] * 8), lambda x: x[::-1] + 1, "StridedSlice"),
    "broadcast at its rank limit": (floats(2, 1, 2, 1, 2), lambda x: x * floats(1, 2, 1, 2, 1)[0], ""),
    "broadcast past its rank limit": (
        (floats(2, 1, 2, 1, 2), floats(1, 2, 1, 2, 1)),
        lambda a, b: a * b + 1,
        "Mul",
    ),
    "equal on shapes that differ": ((ints(2), ints(3)), lambda a, b: shaped(a == b), "Equal"),
    "bytes of any length": (
        [b"a" * size for size in range(1, ROWS + 1)],
        lambda x: tf.reduce_sum(tf.io.decode_raw(x, tf.uint8)),
        "DecodeRaw Sum",
    ),
    "sparse feature": (
        records(),
        lambda x: tf.reduce_sum(tf.io.parse_single_example(x, {"some": tf.io.VarLenFeature(tf.int64)})["some"].values),
        "ParseExampleV2 Sum",
    ),
    "branch": (SCALAR, lambda x: tf.cond(x > 0.5, lambda: x * 2, lambda: -x) + 1, "StatelessIf"),
    "loop": (ints(), lambda n: tf.while_loop(lambda i: i < 9, lambda i: [i * 2 + 1], [n])[0] + 1, "StatelessWhile"),
    "split words": (WORDS[:, 0], lambda x: tf.size(raw.StringSplitV2(input=[x], sep="o").values), "Size StringSplitV2"),
    "picture": (
        [tf.io.encode_png(image).numpy() for image in ints(3, 3, 3, below=255, dtype=np.uint8)],
        lambda x: tf.image.resize(tf.io.decode_png(x, 3), [2, 2]) / 255,
        "DecodePng ExpandDims ResizeBilinear",
    ),
}


def check(source, function, size):
    dataset = tf.data.Dataset.from_tensor_slices(source).map(function).batch(size)
    # These cases are about the rules, so they include some that would gain nothing.
    result = vectorize(dataset, "--set", "vectorize.force=true")
    assert "swapped" in result.codes("applied"), result.report["remarks"]
    assert_same_batches(result.dataset, dataset)
    return result


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("case", FULL)
def test_a_function_of_ops_with_rules_is_lifted_whole(case, size):
    result = check(*FULL[case], size)
    assert result.per_element() == [], [remark for remark in result.report["remarks"] if remark["kind"] == "missed"]


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("case", PARTIAL)
def test_only_what_must_stay_stays_and_says_why(case, size):
    source, function, staying = PARTIAL[case]
    result = check(source, function, size)
    assert result.per_element() == staying.split()
    assert len(result.codes()) == len(staying.split())


def test_the_cases_have_every_op_that_the_manual_gives_a_rule():
    rules = MANUAL.split("## Rules")[1].split("\n## ")[0]
    promised = {op for cell in re.findall(r"^\| (`.*?) \|", rules, re.MULTILINE) for op in re.findall(r"\w+", cell)}
    graphs = [graph_of(tf.data.Dataset.from_tensor_slices(source).map(function)) for source, function in FULL.values()]
    tested = {node.op for graph in graphs for function in graph.library.function for node in function.node_def}
    assert len(promised) > 200
    assert promised - tested == set(OPS_WITH_STATE)
