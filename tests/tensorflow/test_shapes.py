"""Our shapes are at least as complete as TensorFlow's inference, and agree with it and with a run."""

import harness
import numpy as np
import pytest
import tensorflow as tf2
from harness import tf
from networks import network

raw = tf.raw_ops
FEATURES = {
    "dense": tf.io.FixedLenFeature([3], tf.float32, [0.0] * 3),
    "sparse": tf.io.VarLenFeature(tf.int64),
    "ragged": tf2.io.RaggedFeature(tf.float32),
}


def flat(x):
    return tf.reshape(x, [-1, 4])


def ids(x):
    return tf.cast(flat(x)[:, 0] * 3, tf.int32)


def records(x):
    return tf.fill(tf.shape(x)[:1], "")


def sparse(x):
    return tf.sparse.from_dense(flat(x))


def ones(*shape):
    return tf.ones(shape)


def tensor_array(x):
    array = tf.TensorArray(tf.float32, tf.shape(x)[0], clear_after_read=False).unstack(x)
    return array.read(0), array.stack(), array.gather([0, 1]), array.concat(), array.size()


def tensor_list(x):
    held = raw.TensorListFromTensor(tensor=x, element_shape=tf.shape(x)[1:])
    held = raw.TensorListSetItem(input_handle=held, index=0, item=x[1])
    common = {"input_handle": held, "element_shape": -1, "element_dtype": tf.float32}
    return raw.TensorListStack(**common), raw.TensorListGetItem(index=0, **common), raw.TensorListPopBack(**common)[1]


def growing_loop(x):
    invariants = (tf.TensorShape([]), tf.TensorShape([None, None, None, None]))
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.concat([y, y], 1)), (0, x), invariants)


def functional(x):
    def body(y):
        z = tf2.cond(tf.reduce_sum(y) > 0, lambda: y[:, :2], lambda: y[:, 1:3])
        invariants = (tf.TensorShape([]), tf.TensorShape([None, None, None, None]))
        return tf2.while_loop(lambda i, _: i < 2, lambda i, w: (i + 1, tf.concat([w, w], 2)), (0, z), invariants)

    tf.enable_control_flow_v2()
    try:
        return tf2.function(body)(x)
    finally:
        tf.disable_control_flow_v2()


def with_gradient(make):
    return lambda x: (y := make(x), tf.gradients(y * y, x))


# Each takes an image of 2×6×8×4, some of whose sizes may be unknown.
CASES = {
    "slices": lambda x: (x[1], x[:, 1:], x[..., ::-2], x[:, None, -3:, 2], x[:, 5:1], x[:, -9:9:4], x[..., None]),
    "slice": lambda x: (tf.slice(x, [0, 1, 2, 0], [-1, 2, -1, 3]), tf.slice(x, tf.shape(x) * 0, tf.shape(x) - 1)),
    "reshape": lambda x: (flat(x), tf.reshape(x, [tf.shape(x)[0], -1]), tf.reshape(x, tf.reverse(tf.shape(x), [0]))),
    "axes": lambda x: (tf.squeeze(x[:, :1], [1]), tf.expand_dims(x, -1), tf.transpose(x), tf.roll(x, 1, 1)),
    "joins": lambda x: (
        tf.stack([x, x], -2),
        tf.concat([x, x[:, :2]], 1),
        tf.unstack(x, 4, -1),
        tf.tile(x, [1, 2] * 2),
    ),
    "splits": lambda x: (tf.split(x, 2, 2), tf.split(x, [1, -1, 2], -1), tf.dynamic_partition(flat(x), ids(x), 3)),
    "sizes": lambda x: (tf.range(tf.size(x)), tf.range(1, tf.rank(x), 2), tf.range(0.0, 1.0, 0.3), tf.eye(3)),
    "fills": lambda x: (tf.zeros(tf.shape(x) // 2), tf.random.normal(tf.shape(x)[1:]), tf.linspace(0.0, 1.0, 5)),
    "scaled size": lambda x: tf.image.resize(x, tf.cast(tf.cast(tf.shape(x)[1:3], tf.float32) * 1.5, tf.int32)),
    "broadcasts": lambda x: (x + ones(8, 1), tf.broadcast_to(x[:, :1], tf.shape(x)), tf.where_v2(x > 0, x, ones(4))),
    "gathers": lambda x: (tf.gather(x, [[0], [1]], axis=2), tf.gather_nd(x, [[0, 1]]), tf.boolean_mask(x, x > 0.5)),
    "batch gather": lambda x: tf.gather(x, tf.zeros([tf.shape(x)[0], 3], tf.int32), batch_dims=1),
    "scatters": lambda x: (tf.scatter_nd([[1]], x[:1], tf.shape(x)), tf.one_hot(ids(x), 5, axis=0), tf.where(x > 0)),
    "segments": lambda x: (tf.unsorted_segment_sum(flat(x), ids(x), 3), tf.segment_max(flat(x), tf.sort(ids(x)))),
    "reductions": lambda x: (tf.reduce_sum(x), tf.reduce_max(x, [-1, 1], True), tf.argmax(x, 2), tf.nn.moments(x, [0])),
    "rankings": lambda x: (tf.nn.top_k(x, 3), tf.nn.in_top_k(flat(x), ids(x), 2), tf.unique_with_counts(ids(x))),
    "products": lambda x: (flat(x) @ ones(4, 3), tf.matmul(x, x, True), tf.tensordot(x, ones(4, 2), 1)),
    "einsum": lambda x: (tf.einsum("b...c,cd->d...b", x, ones(4, 5)), tf.einsum("abcd,abed->ce", x, x)),
    "matrices": lambda x: (
        tf.linalg.diag(x),
        tf.linalg.diag_part(x),
        tf.linalg.band_part(x, 0, -1),
        tf.diag(x[0, 0, 0]),
    ),
    "softmax loss": lambda x: tf.nn.softmax_cross_entropy_with_logits_v2(flat(x), flat(x)),
    "sparse loss": lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=ids(x), logits=flat(x)),
    "fourier": lambda x: (spectrum := tf.signal.rfft(x, [8]), tf.signal.irfft2d(spectrum, [4, 6])),
    "bitcast": lambda x: (tf.bitcast(x, tf.uint8), tf.bitcast(x[..., :2], tf.float64)),
    "convolution": with_gradient(lambda x: tf.nn.conv2d(x, ones(3, 2, 4, 5), [2, 3], "VALID")),
    "atrous": with_gradient(lambda x: tf.nn.atrous_conv2d(x, ones(2, 2, 4, 5), 2, "SAME")),
    "depthwise": with_gradient(lambda x: tf.nn.depthwise_conv2d(x, ones(3, 3, 4, 2), [1, 2, 2, 1], "SAME")),
    "volume": with_gradient(lambda x: tf.nn.conv3d(x[..., None], ones(2, 2, 2, 1, 3), [1, 1, 2, 1, 1], "VALID")),
    "pools": with_gradient(lambda x: tf.nn.avg_pool(tf.nn.max_pool2d(x, 2, 1, "VALID"), 2, 2, "SAME")),
    "volume pools": with_gradient(
        lambda x: tf.nn.avg_pool3d(tf.nn.max_pool3d(x[..., None], 2, 1, "SAME"), 2, 2, "SAME")
    ),
    "pad gradient": with_gradient(lambda x: tf.pad(tf.pad(x, [[0, 1]] * 4), [[1, 0]] * 4, "REFLECT")),
    "mean gradient": with_gradient(lambda x: tf.reduce_mean(x, [1, 2]) * ones(4)),
    "join gradient": with_gradient(lambda x: tf.tile(tf.concat([x[:, 1:], x], 1), [1, 1, 2, 1])),
    "resize gradient": with_gradient(lambda x: tf.image.resize_nearest_neighbor(tf.image.resize(x, [3, 5]), [7, 2])),
    "windows": lambda x: (
        tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 2, 1], "VALID"),
        tf.nn.dilation2d(x, ones(2, 2, 4), [1] * 4, [1, 2, 2, 1], "VALID"),
        tf.nn.max_pool_with_argmax(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
        tf.nn.lrn(x),
    ),
    "blocks": lambda x: (tf.space_to_depth(x, 2), tf.depth_to_space(x, 2), tf.space_to_batch(x, [[1, 1], [0, 0]], 2)),
    "boxes": lambda x: (
        tf.image.crop_and_resize(x, flat(x), ids(x) * 0, [3, 5]),
        tf.image.non_max_suppression_with_scores(flat(x), flat(x)[:, 0], 5),
        tf.image.combined_non_max_suppression(x[:, :, :1], x[:, :, 0], 2, 5),
    ),
    "quantized": lambda x: tf.dequantize(*raw.QuantizeV2(input=x, min_range=0.0, max_range=1.0, T=tf.quint8)),
    "sound": lambda x: raw.Mfcc(
        spectrogram=raw.AudioSpectrogram(input=flat(x), window_size=30, stride=7), sample_rate=8000
    ),
    "strings": lambda x: (tf.strings.split(tf.as_string(ids(x))).values, tf.strings.reduce_join(tf.as_string(x), 1)),
    "records": lambda x: tf2.io.parse_example(records(x), FEATURES),
    "record": lambda x: tf2.io.parse_single_example(records(x)[0], FEATURES),
    "sparse": lambda x: (
        tf.sparse.to_dense(tf.sparse.reshape(sparse(x), [-1, 2])),
        tf.sparse.fill_empty_rows(sparse(x), 0.0),
        tf.sparse.sparse_dense_matmul(sparse(x), ones(4, 3)),
    ),
    "transpose gradient": with_gradient(lambda x: tf.tensordot(tf.transpose(x, [1, 0, 3, 2]), ones(4, 2), [2, 0])),
    "solvers": lambda x: (tf.linalg.solve(tf.eye(4), tf.transpose(flat(x))), tf.linalg.slogdet(x[:, :, :4])),
    "samplers": lambda x: tf.nn.log_uniform_candidate_sampler(tf.cast(ids(x), tf.int64)[:, None], 1, 3, True, 9),
    "decoders": lambda x: tf.nn.ctc_beam_search_decoder(x[0], tf.fill(tf.shape(x)[2:3], 6), top_paths=2),
    "tensor array": tensor_array,
    "tensor list": tensor_list,
    "growing loop": growing_loop,
    "functional control flow": functional,
}


def compare(graph):
    ours = harness.info(graph)["tensors"]
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph, name="")
    shapes, vaguer = {}, []
    for tensor in (tensor for op in imported.get_operations() for tensor in op.outputs):
        dims = ours[tensor.name]["shape"]
        shape = shapes[tensor.name] = tf.TensorShape(None if dims is None else [d if d >= 0 else None for d in dims])
        assert ours[tensor.name]["dtype"] == tensor.dtype.base_dtype.name
        assert shape.is_compatible_with(tensor.shape), tensor
        vaguer += [] if shape.is_subtype_of(tensor.shape) else [(tensor, shape)]
    assert vaguer == []
    return shapes


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("declared", [(2, 6, 8, 4), (None, 6, 8, 4), (2, None, None, 4)], ids=str)
def test_op_family(name, declared):
    with tf.Graph().as_default() as built:
        CASES[name](x := tf.placeholder(tf.float32, declared, "x"))
    shapes = compare(built.as_graph_def())

    opaque = (tf.variant, tf.resource)
    outputs = [t for op in built.get_operations() if op._control_flow_context is None for t in op.outputs]
    outputs = [tensor for tensor in outputs if tensor.dtype not in opaque and built.is_fetchable(tensor)]
    with tf.Session(graph=built) as session:
        values = session.run(outputs, {x: np.random.default_rng(0).uniform(0.1, 0.9, (2, 6, 8, 4))})
    for tensor, value in zip(outputs, values, strict=True):
        assert shapes[tensor.name].is_compatible_with(np.shape(value)), tensor


@pytest.mark.parametrize("seed", range(40))
def test_random_network(seed):
    graph, _ = network(seed, 4 + seed % 2, channels_first=seed % 3 == 0)
    for node in graph.node:
        node.attr.pop("_output_shapes", None)
    compare(graph)
