"""Each recipe is offered for a model that needs it, and that model exported with the change shows the promised gain."""

import json
import re
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers, ops
from zoo import attempt, optimize, tf

PREPARE = "inline,freeze,fold,prune"
RECIPES = (Path(__file__).parents[2] / "assets/ops/recipes.toml").read_text()
OPENINGS = dict(re.findall(r'^name = "(.*?)".*?^advice = "(.*?)["{]', RECIPES, re.MULTILINE | re.DOTALL))


def conv(x, padding="same"):
    return layers.Conv2D(8, 3, padding=padding, activation="relu")(x)


def between_convolutions(middle, shape=(16, 16, 3), batch=None):
    def export(path):
        image = keras.Input(shape, name="image")
        signature = [tf.TensorSpec((batch, *shape), name="image")]
        keras.Model(image, conv(middle(conv(image)))).export(str(path), input_signature=signature, verbose=False)

    return export


def classifier(head):
    def export(path):
        image = keras.Input((16, 16, 3))
        keras.Model(image, layers.Dense(4)(head(conv(image)))).export(str(path), verbose=False)

    return export


def in_mixed_precision(export):
    def wrapped(path):
        keras.mixed_precision.set_global_policy("mixed_float16")
        try:
            export(path)
        finally:
            keras.mixed_precision.set_global_policy("float32")

    return wrapped


def function(middle):
    def export(path):
        def whole(x):
            for _ in range(3):
                x = tf.tanh(x * 2)
            x = middle(x)
            for _ in range(3):
                x = tf.sigmoid(x + 1)
            return x

        graph = tf.function(whole).get_concrete_function(tf.TensorSpec([2, 8])).graph
        path.write_bytes(graph.as_graph_def(add_shapes=True).SerializeToString())

    return export


def pipeline(declare):
    def export(path):
        rows = tf.data.Dataset.from_tensor_slices([b"abcd"] * 8)
        dataset = rows.map(lambda text: declare(tf.io.decode_raw(text, tf.uint8))).map(lambda x: x * 2).batch(4)
        path.write_bytes(dataset._as_serialized_graph().numpy())

    return export


def claimed(x):
    x.set_shape([4])
    return x


def mirrored(x):
    return conv(ops.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], mode="reflect"), padding="valid")


def volumes(padding):
    """TF-TRT pads at most two axes, so a volume's padding is in its way."""

    def export(path):
        volume = keras.Input((8, 8, 8, 3))
        x = layers.Conv3D(4, 3, padding="same", activation="relu")(volume)
        if padding:
            x = layers.ZeroPadding3D(padding)(x)
        x = layers.Conv3D(4, 3, padding="valid" if padding else "same", activation="relu")(x)
        keras.Model(volume, x).export(str(path), verbose=False)

    return export


def written_softmax(x):
    e = ops.exp(x - ops.max(x, -1, keepdims=True))
    return e / ops.sum(e, -1, keepdims=True)


enlarged = between_convolutions(lambda x: layers.Conv2DTranspose(8, 2, strides=2)(x))
LAYOUT = (f"{PREPARE},layout", "--target", "gpu:6.0")
TENSORRT = (f"{PREPARE},tensorrt",)
XLA = ("inline,lower,xla", "--target", "cpu")

# By recipe: the passes and options, the model as it is, and the model with the change.
CASES = {
    "gelu": (
        TENSORRT,
        between_convolutions(keras.activations.gelu),
        between_convolutions(lambda x: keras.activations.gelu(x, approximate=True)),
    ),
    "resize": (LAYOUT, between_convolutions(lambda x: layers.UpSampling2D(interpolation="bilinear")(x)), enlarged),
    "resize-for-tensorrt": (
        TENSORRT,
        between_convolutions(lambda x: layers.UpSampling2D(interpolation="bilinear")(x)),
        between_convolutions(lambda x: layers.Conv2DTranspose(8, 2, strides=2)(x), batch=1),
    ),
    "repeat": (LAYOUT, between_convolutions(lambda x: layers.UpSampling2D()(x)), enlarged),
    "pad": (TENSORRT, volumes(padding=1), volumes(padding=None)),
    "mirror-pad": (TENSORRT, between_convolutions(mirrored), between_convolutions(conv)),
    "softmax": (LAYOUT, between_convolutions(ops.softmax), between_convolutions(written_softmax)),
    "flatten": (
        LAYOUT,
        classifier(lambda x: layers.Flatten()(x)),
        classifier(lambda x: layers.GlobalAveragePooling2D()(x)),
    ),
    "random": (
        XLA,
        function(lambda x: x + tf.random.uniform([2, 8])),
        function(lambda x: x + tf.random.stateless_uniform([2, 8], [1, 2])),
    ),
    "check": (XLA, function(lambda x: tf.debugging.check_numerics(x, "x")), function(lambda x: x)),
    "python": (
        XLA,
        function(lambda x: tf.ensure_shape(tf.numpy_function(np.tanh, [x], x.dtype), [2, 8])),
        function(tf.tanh),
    ),
    "mixed-precision": (
        (f"{PREPARE},layout",),
        between_convolutions(conv),
        in_mixed_precision(between_convolutions(conv)),
    ),
    "ensure-shape": (("vectorize",), pipeline(claimed), pipeline(lambda x: tf.ensure_shape(x, [4]))),
}
FIGURES = ("clusters", "transposed_bytes", "recompiling_clusters", "steps_per_element")


def confirmed(folder, passes, options):
    done = attempt("diff", folder / "old", folder / "new", "--json", "--passes", passes, *options)
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)["figures"]


@pytest.mark.parametrize("recipe", OPENINGS)
def test_a_recipe_keeps_its_promise(recipe, tmp_path):
    (passes, *options), old, new = CASES[recipe]
    old(tmp_path / "old")
    new(tmp_path / "new")
    advice = optimize(tmp_path / "old", tmp_path / "out.pb", passes, *options, "--advice", "thorough")["advice"]
    entries = [entry for entry in advice if entry["message"].startswith(OPENINGS[recipe])]
    assert entries, advice
    entry = entries[0]
    real = confirmed(tmp_path, passes, options)
    assert any(entry["after"][key] < entry["before"][key] for key in (*FIGURES, "ops_outside"))
    for key in FIGURES:
        assert real["after"][key] <= entry["after"][key], key


def test_a_padding_on_one_side_is_not_advised_away(tmp_path):
    volumes(padding=((2, 0), (2, 0), (2, 0)))(tmp_path / "old")
    advice = optimize(tmp_path / "old", tmp_path / "out.pb", *TENSORRT, "--advice", "thorough")["advice"]
    assert advice
    assert not any('padding="same"' in entry["message"] for entry in advice)


def test_a_fixed_batch_stops_the_recompiling(tmp_path):
    between_convolutions(conv)(tmp_path / "old")
    between_convolutions(conv, batch=1)(tmp_path / "new")
    passes, *options = XLA
    (entry,) = optimize(tmp_path / "old", tmp_path / "out.pb", passes, *options)["advice"]
    assert entry["options"] == ["--feed", "image=1x16x16x3"]
    real = confirmed(tmp_path, passes, options)
    assert [real[side]["recompiling_clusters"] for side in ("before", "after")] == [1, 0]
    assert entry["after"]["recompiling_clusters"] == 0


def test_a_piece_is_cut_by_the_names_of_its_layers(tmp_path):
    image = keras.Input((8, 8, 3))
    first, second = (layers.Conv2D(4, 3, activation="relu", name=name) for name in ("first", "second"))
    keras.Model(image, layers.Flatten()(second(first(image)))).export(str(tmp_path / "model"), verbose=False)
    optimize(tmp_path / "model", tmp_path / "piece.pb", "inference", "--feed", "first=1x6x6x4", "--fetch", "second")
    piece = tf.compat.v1.GraphDef.FromString((tmp_path / "piece.pb").read_bytes())
    feed, fetch = (next(node.name for node in piece.node if node.op == op) for op in ("Placeholder", "Relu"))
    value = np.random.default_rng(0).random((1, 6, 6, 4), np.float32)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(piece, name="")
        result = session.run(f"{fetch}:0", {f"{feed}:0": value})
    np.testing.assert_allclose(result, second(value), atol=1e-5)
