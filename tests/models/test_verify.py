"""`passlens verify`, and the manual's way from a Keras model to a verified one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import zoo
from zoo import tf, v1


def verify(*arguments):
    done = zoo.attempt("verify", *arguments, "--python", sys.executable)
    return done.returncode, done.stdout + done.stderr


def write(path, build):
    with tf.Graph().as_default() as graph:
        tf.identity(build(v1.placeholder(tf.float32, (None, 6, 4, 3), "x")), "out")
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def test_the_commands_of_the_manual(tmp_path):
    page = (zoo.ROOT / "docs/saved-models.md").read_text().split("\n## ")[1]
    path = os.pathsep.join([str(zoo.BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = ""
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        command = [sys.executable if language == "python" else "sh", *["-e"] * (language == "sh"), "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env={**os.environ, "PATH": path}, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        printed += done.stdout + done.stderr
    assert printed.count(" agree in 1 output") == 2 and "hardly depend" not in printed


def test_the_first_difference_is_found_inside_a_function_and_another_layout(saved, tmp_path):
    source, out = saved("table_and_asset"), tmp_path / "out.pb"
    zoo.optimize(source, out, "layout")
    graph = v1.GraphDef.FromString(out.read_bytes())
    for function in graph.library.function:
        for node in function.node_def:
            if node.op == "Relu":
                node.op = "Selu"
    out.write_bytes(graph.SerializeToString())
    status, printed = verify(source, out, "--signature", "serving_default", "--seed", 3)
    assert status == 1 and re.search(r"first tensor that differs: .* in \S+/Relu(_1)?:0", printed), printed


def test_outputs_that_ignore_their_inputs_prove_nothing(tmp_path):
    path = write(tmp_path / "flat.pb", lambda x: tf.nn.softmax(x * 1e-9))
    status, printed = verify(path, path)
    assert status == 0 and "hardly depend on the inputs" in printed and " ms for " in printed


def test_given_inputs(tmp_path):
    a, b = write(tmp_path / "a.pb", tf.nn.relu), write(tmp_path / "b.pb", tf.abs)
    np.savez(tmp_path / "negative.npz", x=-np.ones((1, 6, 4, 3)))
    status, printed = verify(a, b, "--inputs", tmp_path / "negative.npz")
    assert status == 1 and "1.0e0 in out:0" in printed
    np.savez(tmp_path / "misnamed.npz", y=zoo.IMAGE)
    assert verify(a, b, "--inputs", tmp_path / "misnamed.npz") == (
        2,
        f"error: {tmp_path}/misnamed.npz: `y` is no feed (the feeds are x:0)\n",
    )


def test_pipelines(tmp_path):
    for name, factor in (("a", 2), ("wrong", 3)):
        dataset = tf.data.Dataset.range(40).map(lambda x, factor=factor: tf.maximum(x, 9) * factor).batch(8)
        stored = tf.raw_ops.DatasetToGraphV2(input_dataset=tf.data.experimental.to_variant(dataset))
        (tmp_path / f"{name}.pb").write_bytes(stored.numpy())
    zoo.optimize(tmp_path / "a.pb", tmp_path / "b.pb", "vectorize")
    status, printed = verify(tmp_path / "a.pb", tmp_path / "b.pb")
    assert status == 0 and "the first 5 elements" in printed, printed
    status, printed = verify(tmp_path / "a.pb", tmp_path / "wrong.pb")
    assert status == 1 and "component 0 of element 0" in printed


def test_an_input_that_the_function_ignores_is_still_fed(tmp_path):
    module = tf.Module()
    module.f = tf.function(lambda x, unused: x * 2, input_signature=[tf.TensorSpec((3,)), tf.TensorSpec(())])
    tf.saved_model.save(module, str(tmp_path / "model"), signatures=module.f)
    zoo.optimize(tmp_path / "model", tmp_path / "out", "inline,prune")
    assert verify(tmp_path / "model", tmp_path / "out")[0] == 0
    assert verify(tmp_path / "out", tmp_path / "model")[0] == 0
