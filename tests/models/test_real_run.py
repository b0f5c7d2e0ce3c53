"""Times, source lines, event logs and Keras files, each as TensorFlow or Keras really writes them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from zoo import BINARY, attempt, keras, tf, v1

PYTHON = ("--python", sys.executable)
SIDE = 400


def passlens(*arguments):
    done = attempt(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def info(*arguments):
    return json.loads(passlens("info", "--json", *arguments))


def heavy(x):
    product = tf.nn.relu(tf.nn.bias_add(tf.matmul(tf.abs(x), x, name="product"), tf.ones([SIDE])))
    return tf.while_loop(lambda i, _: i < 5, lambda i, y: (i + 1, tf.sin(y, name="looped")), [0, product[0]])[1]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heavy") / "model"
    serve = tf.function(heavy, input_signature=[tf.TensorSpec([SIDE, SIDE], name="x")])
    tf.saved_model.save(tf.Module(), str(folder), serve, tf.saved_model.SaveOptions(save_debug_info=True))
    return folder


def assert_product_first(times):
    assert sum(times["nodes"].values()) + times["unplaced_us"] == pytest.approx(times["total_us"])
    assert max(times["nodes"], key=times["nodes"].get).endswith("product")
    assert any("looped" in name for name in times["nodes"])
    assert times["unplaced_us"] < 0.1 * times["total_us"]


def test_our_profile_puts_a_fused_op_on_the_node_that_works(saved, tmp_path):
    printed = passlens("profile", saved, "-o", tmp_path / "times", *PYTHON)
    assert f"/product  test_real_run.py:{heavy.__code__.co_firstlineno + 1}" in printed
    assert_product_first(info(saved, "--profile", tmp_path / "times")["times"])


def test_the_profilers_log_gives_the_times_of_one_run(saved, tmp_path):
    loaded, x = tf.saved_model.load(str(saved)), tf.ones([SIDE, SIDE])
    loaded.signatures["serving_default"](x=x)
    with tf.profiler.experimental.Profile(str(tmp_path)):
        for _ in range(7):
            loaded.signatures["serving_default"](x=x)
    times = info(saved, "--profile", tmp_path)["times"]
    assert times["runs"] == 7
    assert_product_first(times)


def test_a_log_has_the_graph_and_the_times_of_a_session(tmp_path):
    metadata = v1.RunMetadata()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        y = heavy(x := v1.placeholder(tf.float32, [SIDE, SIDE], "x"))
        for _ in range(2):
            session.run(y, {x: np.ones([SIDE, SIDE])}, v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), metadata)
        with v1.summary.FileWriter(str(tmp_path / "train"), graph) as writer:
            writer.add_run_metadata(metadata, "step")
    described = info(tmp_path, "--profile", tmp_path)
    assert described["nodes"] == len(graph.get_operations())
    assert_product_first(described["times"])


def test_a_log_of_trace_export_has_the_graph(tmp_path):
    tf.summary.trace_on(graph=True)
    tf.function(heavy)(tf.ones([SIDE, SIDE]))
    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        tf.summary.trace_export("heavy", step=0)
        tf.summary.flush()
    assert info(tmp_path)["ops"]["MatMul"] == 1


def test_the_capture_of_a_model_has_its_lines_and_none_of_its_setup(saved, tmp_path):
    passlens("capture", saved, "-o", tmp_path / "run", *PYTHON)
    assert info(tmp_path / "run")["graphs"][0]["name"] == "model"
    told = passlens("explain", tmp_path / "run", "PartitionedCall/PartitionedCall/product")
    assert f"from test_real_run.py:{heavy.__code__.co_firstlineno + 1}" in told and "capture/remapper" in told


def test_a_saved_keras_model_names_its_layers(tmp_path):
    model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3, name="first")], name="net")
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda x: model(x), input_signature=[tf.TensorSpec((1, 8, 8, 3))])
    archive.write_out(str(tmp_path), tf.saved_model.SaveOptions(save_debug_info=True), verbose=False)
    assert "in the layer first" in passlens("explain", tmp_path, "net/first/convolution")


def test_a_keras_file_is_exported_as_a_saved_model_that_runs(tmp_path):
    model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3)])
    model.save(tmp_path / "model.keras")
    (scratch := tmp_path / "scratch").mkdir()
    command = [BINARY, "optimize", tmp_path / "model.keras", "-o", tmp_path / "out", "--passes", "inline", *PYTHON]
    subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch)}, check=True)
    assert not list(scratch.glob("passlens-*"))
    x, loaded = tf.random.uniform((2, 8, 8, 3)), tf.saved_model.load(str(tmp_path / "out"))
    np.testing.assert_allclose(loaded.serve(x), model(x), atol=1e-5)


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_code_in_a_keras_file_is_named_and_never_run(tmp_path, name):
    witness = str(tmp_path / "ran")
    layer = keras.layers.Lambda(lambda x, path=witness: open(path, "w").close() or x, (2,), name="sly")  # noqa: SIM115
    keras.Sequential([keras.Input((2,)), layer]).save(tmp_path / name)
    done = attempt("info", tmp_path / name, *PYTHON)
    assert done.returncode == 1 and "Lambda layer `sly`" in done.stderr
    assert not Path(witness).exists()
