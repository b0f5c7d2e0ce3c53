"""Exports in a stock TensorFlow: on a CPU, and without oneDNN."""

import os
import subprocess
import sys

import numpy as np
import pytest
import zoo
from zoo import tf, v1

STOCK = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "0"}
LOAD = """
import sys, tensorflow as tf
for folder in sys.argv[1:]:
    tf.saved_model.load(folder, ["serve"]).signatures["serving_default"](x=tf.ones((2, 6, 4, 3)))
"""


def passlens(*arguments):
    done = subprocess.run([zoo.BINARY, *map(str, arguments)], capture_output=True, text=True, env=STOCK, check=False)
    return done.returncode, done.stdout + done.stderr


def verify(*arguments):
    return passlens("verify", *arguments, "--python", sys.executable)


def write(path, build):
    with tf.Graph().as_default() as graph:
        build()
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def test_default_exports_run_where_their_inputs_ran(saved, tmp_path):
    names = ["classifier", "one_function_many_shapes", "branches_and_loops"]
    for name in names:
        assert passlens("optimize", saved(name), "-o", tmp_path / name)[0] == 0
    subprocess.run([sys.executable, "-c", LOAD, *(tmp_path / name for name in names)], env=STOCK, check=True)


def test_verify_says_that_a_gpu_export_does_not_run_here_unless_told_of_the_gpu(saved, tmp_path):
    source, out = saved("classifier"), tmp_path / "out"
    zoo.optimize(source, out, "layout")
    status, printed = verify(source, out)
    assert status == 1 and "does not run in this TensorFlow" in printed and "TensorFlow cannot run `" in printed, (
        printed
    )
    status, printed = verify(source, out, "--target", "gpu:7.0")
    assert status == 0 and "oneDNN standing in" in printed, printed


def test_verify_names_a_node_that_is_placed_on_a_missing_device(tmp_path):
    def build(device):
        x = v1.placeholder(tf.float32, (2,), "x")
        with tf.device(device):
            tf.exp(x, "y")

    a, b = write(tmp_path / "a.pb", lambda: build("")), write(tmp_path / "b.pb", lambda: build("/gpu:0"))
    status, printed = verify(a, b)
    assert status == 1 and "`y`" in printed, printed


def channels_first():
    first = {"data_format": "NCHW"}
    filters = tf.constant(zoo.random.uniform(-1, 1, (3, 3, 8, 8)).astype("f"))
    x, volume = v1.placeholder(tf.float32, (2, 8, 6, 4), "x"), v1.placeholder(tf.float32, (2, 3, 4, 6, 8), "volume")
    with tf.device("/gpu:0"):
        convolved = tf.nn.bias_add(tf.nn.conv2d(x, filters, 1, "SAME", name="conv", **first), filters[0, 0, 0], "NCHW")
        tf.nn.max_pool2d(convolved, 2, 2, "VALID", name="pool", **first)
        tf.nn.conv2d_transpose(convolved, filters, (2, 8, 12, 8), 2, name="up", **first)
    tf.nn.avg_pool3d(tf.nn.max_pool3d(volume, 2, 1, "VALID", "NCDHW"), 2, 1, "VALID", "NCDHW", name="pool3d")


@pytest.mark.parametrize("strategy", ["grappler", "optimal"])
def test_a_cpu_target_rescues_a_graph_made_for_a_gpu(strategy, tmp_path):
    source, out = write(tmp_path / "in.pb", channels_first), tmp_path / "out.pb"
    fetches = [f"--fetch={name}" for name in ("conv", "pool", "up", "pool3d")]
    status, printed = passlens(
        "optimize", source, "-o", out, "--target=cpu", f"--set=layout.strategy={strategy}", *fetches
    )
    assert status == 0, printed
    status, printed = verify(source, out, *fetches)
    assert status == 0 and "agree in 4 outputs" in printed and "does not run here as it is, though" in printed, printed


USES_OF_THE_BATCH_SIZE = {
    "mean": lambda x: tf.reduce_sum(x, 0) / tf.cast(tf.shape(x)[0], tf.float32),
    "size alone": lambda x: tf.shape(x)[0] * 2,
    "several shapes": lambda x: tf.add(*tf.shape_n([x, tf.abs(x)])),
}


@pytest.mark.parametrize("passes", ["inline,freeze,fold,prune", "inline,fold,freeze,fold,prune,layout"])
@pytest.mark.parametrize("use", USES_OF_THE_BATCH_SIZE)
def test_a_fed_shape_is_in_the_signature_and_no_loader_takes_another(use, passes, tmp_path):
    serve = tf.function(lambda x: {"y": USES_OF_THE_BATCH_SIZE[use](x)})
    signature = serve.get_concrete_function(tf.TensorSpec((None, 6, 4, 3), name="x"))
    tf.saved_model.save(tf.Module(), str(tmp_path / "in"), signature)
    zoo.optimize(tmp_path / "in", tmp_path / "out", passes, "--feed", "x=1x6x4x3")
    declared = zoo.meta_graph(tmp_path / "out").signature_def["serving_default"].inputs["x"].tensor_shape
    assert tf.TensorShape(declared) == (1, 6, 4, 3)
    for loader in (zoo.served, zoo.loaded):
        with pytest.raises((ValueError, TypeError, tf.errors.InvalidArgumentError)):
            loader(tmp_path / "out")
    assert verify(tmp_path / "in", tmp_path / "out")[0] == 0


def test_a_variable_that_is_written_under_its_shared_name_is_not_frozen(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        weight = v1.get_variable("w", initializer=1.0, use_resource=True)
        alias = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="w")
        with tf.control_dependencies([tf.raw_ops.AssignAddVariableOp(resource=alias, value=5.0)]):
            tf.add(weight.read_value(), 0.0, "y")
        session.run(weight.initializer)
        v1.train.Saver().save(session, str(tmp_path / "model"))
    zoo.optimize(tmp_path / "model.meta", tmp_path / "out.meta", "freeze,prune", "--fetch", "y")
    with tf.Graph().as_default(), v1.Session() as session:
        v1.train.import_meta_graph(str(tmp_path / "out.meta")).restore(session, str(tmp_path / "model"))
        np.testing.assert_equal(session.run("y:0"), 6)


def test_an_export_for_a_cpu_names_a_function_that_only_python_calls(tmp_path):
    def pool(x):
        return tf.nn.max_pool2d(x, 2, 2, "SAME", "NCHW")

    module, image = tf.Module(), [tf.TensorSpec((1, 3, 4, 4), name="x")]
    module.serve = tf.function(pool, input_signature=image)
    for name in ("served", "unserved"):
        tf.saved_model.save(module, str(tmp_path / name), module.serve)
        done = zoo.attempt("optimize", tmp_path / name, "-o", tmp_path / f"{name}-out", "--target=cpu")
        assert done.returncode == 0 and ("through its signatures" in done.stderr) == (name == "unserved")
        module.other = tf.function(lambda x: pool(x) + 1, input_signature=image)
