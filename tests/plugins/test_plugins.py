"""The example plugin in our host and in TensorFlow, and our library inside TensorFlow."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("PASSLENS", ROOT / "target/debug/passlens")).resolve()
LIBRARY = BINARY.with_name("libpasslens.so")

# A loaded plugin stays loaded, so each run has a process of its own.
SESSION = """
import sys, numpy as np, tensorflow.compat.v1 as tf
from tensorflow.python.framework.load_library import load_pluggable_device_library
for library in sys.argv[1:]:
    load_pluggable_device_library(library)
tf.disable_eager_execution()
tf.import_graph_def(tf.GraphDef.FromString(open("in.pb", "rb").read()), name="")
ran, options = tf.RunMetadata(), tf.RunOptions(output_partition_graphs=True)
x = np.linspace(-9, 9, 360, dtype="f").reshape(2, 3, 6, 10)
np.save("result", tf.Session().run("out:0", {"x:0": x}, options, ran))
open("ran.pb", "wb").write(ran.partition_graphs[0].SerializeToString())
"""


def run(folder, *command, **variables):
    path = os.pathsep.join([str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "TF_ENABLE_ONEDNN_OPTS": "1", **variables}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def nodes(path):
    return tf.GraphDef.FromString(path.read_bytes()).node


def in_tensorflow(folder, *libraries, **variables):
    printed = run(folder, sys.executable, "-c", SESSION, *libraries, **variables)
    return np.load(folder / "result.npy"), nodes(folder / "ran.pb"), printed


@pytest.fixture
def folder(tmp_path):
    filters = np.random.default_rng(0).standard_normal((3, 3, 3, 8), "f")
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, (2, 3, 6, 10), "x")
        image = tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME", data_format="NCHW"), "image")
        tf.identity(tf.nn.relu(tf.reshape(image, (2, -1)) - 1, "flat"), "out")
    (tmp_path / "in.pb").write_bytes(graph.as_graph_def().SerializeToString())
    for name in ("examples", "assets"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def test_the_example_does_the_same_in_both_hosts(folder):
    assert "plugin: relu6.so" in run(folder, "sh", "-ec", blocks("plugins.md", "sh")[0])
    run(folder, BINARY, "optimize", "in.pb", "-o", "out.pb", "--passes=none", "--target=cpu", "--plugin=relu6.so")
    result, ran, _ = in_tensorflow(folder, folder / "relu6.so")
    for graph in (nodes(folder / "out.pb"), ran):
        ops = {node.name: node.op.removeprefix("_Mkl") for node in graph}
        assert (ops["image"], ops["flat"]) == ("Relu6", "Relu")
    (folder / "out.pb").replace(folder / "in.pb")
    assert result.max() == 5
    np.testing.assert_allclose(in_tensorflow(folder)[0], result, atol=1e-4)


def test_the_library_exports_one_name():
    symbols = run(ROOT, "nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY)
    assert symbols.split() == ["TF_InitGraph"]


def test_our_passes_run_on_a_live_graph_and_a_bad_config_leaves_it_alone(folder):
    def layouts(graph):
        return {node.attr["data_format"].s for node in graph if "Conv2D" in node.op}

    (folder / "bad.toml").write_text("passes = 'layuot'")
    wanted, ran, printed = in_tensorflow(folder, LIBRARY, PASSLENS_CONFIG="bad.toml")
    assert layouts(ran) == {b"NCHW"} and "bad.toml: line 1" in printed

    config = "passes = 'inline,fold,prune,layout'\nlayout.strategy = 'optimal'\nplugin.veto = ['remapping']"
    (folder / "good.toml").write_text(config)
    result, ran, _ = in_tensorflow(folder, LIBRARY, PASSLENS_CONFIG="good.toml", PASSLENS_DUMP="seen")
    assert layouts(ran) == {b"NHWC"} and not any("Fused" in node.op for node in ran)
    np.testing.assert_allclose(result, wanted, atol=1e-4)
    remarks = json.loads(min((folder / "seen").glob("*.json")).read_text())["remarks"]
    assert [remark["pass"] for remark in remarks if remark["code"] == "switched-off"] == ["inline"]


def test_the_manual_captures_a_keras_predict(folder):
    (script,) = blocks("inside-tensorflow.md", "python")
    (folder / "capture.toml").write_text(blocks("inside-tensorflow.md", "toml")[0])
    script = script.replace("target/release/libpasslens.so", str(LIBRARY))
    run(folder, sys.executable, "-c", script, PASSLENS_DUMP="seen", PASSLENS_CONFIG="capture.toml")
    infos = {path: json.loads(run(folder, BINARY, "info", "--json", path)) for path in (folder / "seen").glob("*.meta")}
    assert not any(info["problems"] for info in infos.values())
    network = min(path for path, info in infos.items() if "Conv2D" in info["ops"])
    assert infos[network]["feeds"] and infos[network]["fetches"]
    assert "rewrite" in run(folder, BINARY, "optimize", network, "-o", "out.pb", "--passes=ngraph")


def test_a_fed_constant_is_not_folded(tmp_path):
    (tmp_path / "fold.toml").write_text("passes = 'fold,prune'")
    script = SESSION.split("tf.import_graph_def")[0] + (
        "x, c = tf.placeholder(tf.float32, [None]), tf.constant(2.0)\n"
        "h = tf.nn.relu(tf.constant([1.0]))\n"
        "y = x * (c + 1) + h * 2\n"
        "for fetches in ([y], [y, c, h]):\n"
        "    assert tf.Session().run(fetches, {x: [1], c: 5, h: [10]})[0] == [26]\n"
    )
    run(tmp_path, sys.executable, "-c", script, LIBRARY, PASSLENS_CONFIG="fold.toml", PASSLENS_DUMP="seen")
    assert any((tmp_path / "seen").glob("*.json"))
