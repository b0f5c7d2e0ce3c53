"""`--passes inference`, bound inputs and pieces, on SavedModels."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import zoo
from zoo import assert_same, loaded, optimize, served, tf


@pytest.mark.parametrize("name", zoo.MODELS)
def test_both_loaders_give_the_same_values(saved, name, tmp_path):
    optimize(saved(name), tmp_path / "out", "inference")
    wanted = served(saved(name))
    assert_same(served(tmp_path / "out"), wanted)
    assert_same(loaded(tmp_path / "out"), wanted)


def ops_in(folder):
    return [node.op for node in zoo.meta_graph(folder).graph_def.node if node.op != "Const"]


def test_a_bound_flag_leaves_the_signature_and_lets_the_statistics_freeze(tmp_path):
    module = tf.Module()
    module.mean, module.weights = tf.Variable([1.0, 2.0]), tf.Variable([[1.0, 2.0], [3.0, 4.0]])

    @tf.function(input_signature=[tf.TensorSpec([None, 2]), tf.TensorSpec([], tf.bool)])
    def serve(x, training):
        y = x @ module.weights
        return {"y": tf.cond(training, lambda: y - module.mean.assign(tf.reduce_mean(y, 0)), lambda: y - module.mean)}

    source, out = tmp_path / "in", tmp_path / "out"
    tf.saved_model.save(module, str(source), serve)
    report = optimize(source, out, "inference", "--bind", "training=False")
    assert sorted(ops_in(out)) == ["BiasAdd", "Identity", "MatMul", "Placeholder"]
    assert [each["name"] for each in report["passes"]].count("inline") == 2
    assert tf.saved_model.load(str(out)).signatures["serving_default"](x=tf.ones([1, 2]))["y"].numpy().tolist() == [
        [3, 4]
    ]

    command = [zoo.BINARY, "verify", source, out, "--python", sys.executable, "--bind"]
    assert subprocess.run([*command, "training=false"], capture_output=True, check=False).returncode == 0
    assert subprocess.run([*command, "training=true"], capture_output=True, check=False).returncode == 1


def test_a_cut_gives_the_signature_its_new_input(saved, tmp_path):
    optimize(saved("classifier"), tmp_path / "flat", "inference")
    (pool,) = [node.name for node in zoo.meta_graph(tmp_path / "flat").graph_def.node if node.op == "MaxPool"]
    optimize(tmp_path / "flat", tmp_path / "tail", "prune", "--feed", f"{pool}=?x?x?x?")
    signature = zoo.meta_graph(tmp_path / "tail").signature_def["serving_default"]
    assert [info.name for info in signature.inputs.values()] == [f"{pool}:0"]
    assert "MaxPool" not in ops_in(tmp_path / "tail")
    assert tf.saved_model.load(str(tmp_path / "tail")).signatures["serving_default"].structured_input_signature


def test_a_piece_that_ends_early_gets_a_signature_of_its_own(saved, tmp_path):
    optimize(saved("classifier"), tmp_path / "flat", "inference")
    (pool,) = [node for node in zoo.meta_graph(tmp_path / "flat").graph_def.node if node.op == "MaxPool"]
    optimize(tmp_path / "flat", tmp_path / "piece", "prune", "--feed", f"{pool.input[0]}=?x?x?x?", "--fetch", pool.name)
    piece = tf.saved_model.load(str(tmp_path / "piece")).signatures["serving_default"]
    ((key, spec),) = piece.structured_input_signature[1].items()
    image = tf.random.uniform([size or 4 for size in spec.shape])
    (pooled,) = piece(**{key: image}).values()
    np.testing.assert_array_equal(pooled, tf.nn.max_pool2d(image, 2, 2, "VALID"))


@pytest.mark.parametrize("passes", ["inline,layout", "inference,layout"])
def test_a_network_of_sequences_needs_one_transpose(tmp_path, passes):
    layers = keras.layers
    blocks = [layers.Conv1D(8, 3, padding="causal", dilation_rate=rate, activation="relu") for rate in (1, 2, 4)]
    tail = [layers.BatchNormalization(), layers.MaxPool1D(), layers.Conv1D(4, 3), layers.GlobalAveragePooling1D()]
    model = keras.Sequential([keras.Input((32, 4)), *blocks, *tail])
    model.export(str(tmp_path / "in"), verbose=False)
    report = optimize(
        tmp_path / "in", tmp_path / "out", f"inline,fold,{passes},prune", "--set", "layout.strategy=optimal"
    )
    assert report["passes"][-1]["phases"][-1]["result"]["transposes"] == 1

    x = np.random.default_rng(0).standard_normal((2, 32, 4)).astype("f")
    (got,) = tf.saved_model.load(str(tmp_path / "out")).signatures["serving_default"](tf.constant(x)).values()
    np.testing.assert_allclose(got, model(x), rtol=1e-3, atol=1e-5)
