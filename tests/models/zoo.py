"""Models as TensorFlow saves them, and the two loaders that must accept what we write."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # only oneDNN has NCHW kernels for a CPU

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

v1 = tf.compat.v1
tf.get_logger().setLevel("ERROR")

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PASSLENS", ROOT / "target/debug/passlens"))
IMAGE = np.random.default_rng(0).uniform(-1, 2, (2, 6, 4, 3)).astype("f")
SPEC = tf.TensorSpec((None, 6, 4, 3), name="x")
MODELS: dict[str, Callable[[Path], None]] = {}
random = np.random.default_rng(1)


def attempt(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, check=False)


def optimize(source: Path, output: Path, passes: str, *options: object) -> dict[str, Any]:
    """For a GPU, unless the options name a target. Returns the report."""
    if "--target" not in options:
        options = (*options, "--target", "gpu:7.0")
    report = output.with_name("report.json")
    done = attempt("optimize", source, "-o", output, "--passes", passes, "--report", report, *options)
    assert done.returncode == 0, done.stderr
    parsed: dict[str, Any] = json.loads(report.read_text())
    return parsed


def meta_graph(folder: Path) -> Any:
    metas = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    return next(meta for meta in metas if "serve" in meta.meta_info_def.tags)


def running_nodes(folder: Path) -> list[Any]:
    """Those that the default signature needs, in functions too."""
    meta = meta_graph(folder)
    outputs = [tensor.name.split(":")[0] for tensor in meta.signature_def["serving_default"].outputs.values()]
    nodes = list(v1.graph_util.extract_sub_graph(meta.graph_def, outputs).node)
    functions = {function.signature.name: function.node_def for function in meta.graph_def.library.function}
    for node in nodes:
        named = [node.op, *(f.name for attr in node.attr.values() for f in (attr.func, *attr.list.func))]
        nodes += [inner for name in named for inner in functions.pop(name, [])]
    return nodes


def served(folder: Path, signature: str = "serving_default", tags: tuple[str, ...] = ("serve",)) -> dict[str, Any]:
    """Through the graph proper, as TensorFlow Serving runs it."""
    config = v1.ConfigProto(allow_soft_placement=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        own = v1.saved_model.load(session, tags, str(folder)).signature_def[signature]
        outputs: dict[str, Any] = session.run(
            {key: tensor.name for key, tensor in own.outputs.items()}, {own.inputs["x"].name: IMAGE}
        )
        return outputs


def loaded(folder: Path) -> dict[str, Any]:
    model = tf.saved_model.load(str(folder), ["serve"])
    return {key: value.numpy() for key, value in model.signatures["serving_default"](x=tf.constant(IMAGE)).items()}


def assert_same(got: dict[str, Any], wanted: dict[str, Any]) -> None:
    assert got.keys() == wanted.keys()
    for key, value in wanted.items():
        if np.asarray(value).dtype.kind in "OS":
            np.testing.assert_array_equal(got[key], value)
        else:
            np.testing.assert_allclose(got[key], value, rtol=1e-3, atol=1e-4)


def weight(*shape: int) -> Any:
    return tf.Variable(random.uniform(-0.4, 0.4, shape).astype("f"))


def conv(x: Any, filters: Any) -> Any:
    return tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME"))


def model(save: Callable[[Path], None]) -> Callable[[Path], None]:
    MODELS[save.__name__] = save
    return save


def save_module(folder: Path, serve: Callable[[Any], Any], options: Any = None, **parts: Any) -> None:
    root = tf.Module()
    for name, part in parts.items():
        setattr(root, name, part)
    root.serve = tf.function(serve, input_signature=[SPEC], autograph=False)
    root.twice = tf.function(lambda x: serve(x * 2), input_signature=[SPEC], autograph=False)
    tf.saved_model.save(root, str(folder), {"serving_default": root.serve, "twice": root.twice}, options)


@model
def classifier(folder: Path) -> None:
    layers = keras.layers
    x = image = keras.Input(IMAGE.shape[1:], name="x")
    x = layers.Normalization(mean=[0.1, 0.2, 0.3], variance=[1, 2, 3])(x)
    for _ in range(2):
        x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same")(x)))
    built = keras.Model(image, layers.Dense(4)(layers.Flatten()(layers.MaxPool2D()(x))))
    built.set_weights([random.uniform(0.5, 1.5, w.shape) if w.ndim == 1 else w for w in built.get_weights()])
    built.export(str(folder), verbose=False)


@model
def recurrent(folder: Path) -> None:
    image = keras.Input(IMAGE.shape[1:], name="x")
    rows = keras.layers.Reshape((6, 16))(keras.layers.Conv2D(4, 3, padding="same")(image))
    keras.Model(image, keras.layers.GRU(3)(keras.layers.LSTM(5, return_sequences=True)(rows))).export(
        str(folder), verbose=False
    )


@model
def branches_and_loops(folder: Path) -> None:
    a, b, table = weight(3, 3, 3, 3), weight(1, 1, 3, 3), weight(5, 3)
    step = tf.function(lambda y, i: conv(y, b) + tf.gather(table, i))

    def serve(x: Any) -> Any:
        x = tf.cond(tf.reduce_mean(x) > 0, lambda: conv(x, a), lambda: conv(-x, b))
        x = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, step(conv(y, a), i)), (0, x))[1]
        return tf.switch_case(tf.shape(x)[0] - 1, [lambda: x, lambda: conv(x, b) * tf.gather_nd(table, [1, 2])])

    save_module(folder, serve, a=a, b=b, table=table)


@model
def one_function_many_shapes(folder: Path) -> None:
    filters = weight(3, 3, 3, 3)

    @tf.function(input_signature=[tf.TensorSpec(None)])
    def block(x: Any) -> Any:
        return tf.nn.bias_add(x, tf.constant([1.0, 2.0, 3.0])) * x

    def serve(x: Any) -> Any:
        return {"image": block(conv(x, filters)), "matrix": block(x[:, 0, 0])}

    save_module(folder, serve, filters=filters, block=block)


@model
def side_effects(folder: Path) -> None:
    filters, count = weight(1, 1, 3, 3), tf.Variable(1.0)
    add = tf.function(lambda by: [count.assign_add(by), None][1])
    double = tf.function(lambda: count.assign(count * 2).read_value())

    def serve(x: Any) -> Any:
        add(tf.reduce_sum(conv(x, filters)))
        before = double()
        add(1.0)
        return {"before": before, "after": count + 0}

    save_module(folder, serve, filters=filters, count=count)


@model
def table_and_asset(folder: Path) -> None:
    (words := folder.with_name("words.txt")).write_text("no\nyes\n")
    lines = tf.lookup.TextFileInitializer(str(words), tf.int64, -1, tf.string, -2)
    table, filters, prefix = tf.lookup.StaticHashTable(lines, "?"), weight(1, 1, 3, 2), tf.Variable(["is ", "é\0"])

    def serve(x: Any) -> Any:
        return {
            "word": prefix[0] + table.lookup(tf.argmax(conv(x, filters) + x[..., :2] / 9, -1)) + prefix[1],
            "image": conv(x, filters),
        }

    save_module(folder, serve, table=table, filters=filters, prefix=prefix)
    words.unlink()


@model
def pipeline_inside(folder: Path) -> None:
    filters = tf.constant(random.uniform(-1, 1, (1, 1, 3, 3)), tf.float32)
    shared = tf.function(lambda x: conv(x, filters), input_signature=[SPEC])

    def serve(x: Any) -> Any:
        batches = tf.data.Dataset.from_tensor_slices(x).map(lambda one: shared(one[None])[0] * 2).batch(2)
        return batches.reduce(0.0, lambda total, batch: total + tf.reduce_sum(batch)) + shared(x)

    save_module(folder, serve)


@model
def sliced_shards(folder: Path) -> None:
    filters, wide = weight(3, 3, 3, 90), weight(90, 200)
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=30_000)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    save_module(folder, lambda x: conv(x, filters) @ wide, options, filters=filters, wide=wide)


def first_generation(use_resource: bool) -> Any:
    """Builds a training graph in the default graph, and returns its input and output."""
    x = v1.placeholder(tf.float32, SPEC.shape, "x")
    with v1.variable_scope("net", use_resource=use_resource):
        y = conv(x, v1.get_variable("filters", (3, 3, 3, 6)))
        parts = v1.get_variable("wide", (6, 150), partitioner=v1.fixed_size_partitioner(2, axis=1))
        small = v1.get_variable("small", (), tf.float16, v1.constant_initializer(0.5))
    y = tf.identity(y @ parts.as_tensor() * tf.cast(small, tf.float32), "y")
    v1.train.AdamOptimizer().minimize(tf.reduce_sum(y), var_list=v1.trainable_variables("net/filters"))
    return x, y


def save_first_generation(folder: Path, use_resource: bool) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        x, y = first_generation(use_resource)
        session.run(v1.global_variables_initializer())
        predict = v1.saved_model.predict_signature_def
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["train"], {"serving_default": predict({"x": x}, {"y": -y})})
        builder.add_meta_graph(["serve"], {"serving_default": predict({"x": x}, {"y": y})})
        builder.save()


MODELS["reference_variables"] = lambda folder: save_first_generation(folder, False)
MODELS["resource_variables"] = lambda folder: save_first_generation(folder, True)
