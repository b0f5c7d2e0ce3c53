"""`passlens capture`: the program stays its own, and our passes explain TensorFlow's."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import harness
import networks
import pytest
import xla_graphs

AUTO_JIT = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
GRAPHS = int(os.environ.get("PASSLENS_CAPTURED", "40"))


def capture(folder, program, *arguments, options=(), **variables):
    (folder / "train.py").write_text(program)
    command = [harness.BINARY, "capture", "-o", "run", *options, "--", sys.executable, "train.py", *arguments]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def graphs_in(folder):
    return json.loads(harness.passlens("info", folder / "run", "--json"))["graphs"]


def verdicts(graphs, name):
    return [each["agrees"] for graph in graphs for each in graph["passes"] if each["name"] == name]


KERAS = f"""import os, sys
os.environ["TF_XLA_FLAGS"] = "{AUTO_JIT}"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"
import keras, numpy as np, tensorflow as tf

class Clip(keras.layers.Layer):
    def call(self, x):
        return tf.ensure_shape(tf.py_function(lambda t: t, [x], tf.float32), x.shape)

inputs = keras.Input((16, 4))
x = keras.layers.Conv1D(4, 3, name="first")(inputs)
x = Clip(name="clip")(keras.layers.Dropout(0.2)(x))
model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Flatten()(x)))
model.compile("sgd", "mse", jit_compile=False)
model.fit(np.ones((8, 16, 4)), np.ones((8, 1)), verbose=0)
print(sys.argv[1:], os.environ["TF_XLA_FLAGS"])
print("own", file=sys.stderr)
sys.exit(3)
"""


def test_a_keras_program_keeps_its_output_and_gives_its_lines(tmp_path):
    done = capture(tmp_path, KERAS, "a b")
    assert (done.returncode, done.stdout) == (3, f"['a b'] {AUTO_JIT}\n")
    assert "own" in done.stderr.splitlines() and "Dumped" not in done.stderr

    largest = graphs_in(tmp_path)[0]
    assert largest["name"] == "one_step_on_data"
    assert verdicts([largest], "layout") == verdicts([largest], "xla") == [True]
    assert "from train.py:11, in the layer first" in harness.passlens(
        "explain", tmp_path / "run", "functional/first/convolution"
    )
    told = harness.passlens("explain", tmp_path / "run", "functional/clip/EagerPyFunc")
    assert "from train.py:8, in the layer clip" in told and "xla/candidates: missed [not-supported]" in told


# A graph is optimized before it runs, so it does not matter whether the run then fails.
SESSIONS = """
import pickle
import numpy as np
from harness import tf

for graph, fetches in pickle.load(open("cases", "rb")):
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.cpu_layout_conversion = config.graph_options.rewrite_options.NCHW_TO_NHWC
    with tf.Graph().as_default() as imported, tf.Session(config=config) as session:
        tf.import_graph_def(graph, name="")
        elements = [imported.as_graph_element(name) for name in fetches]
        wanted = [each.outputs[0] if getattr(each, "outputs", None) else each for each in elements]
        feeds = [op.outputs[0] for op in imported.get_operations() if op.type == "Placeholder"]
        values = {x: np.ones([2 if size is None else size for size in x.shape.as_list()]) for x in feeds}
        try:
            session.run(wanted, values)
        except tf.errors.OpError:
            pass
"""


@pytest.mark.parametrize(
    ("name", "make"),
    [("layout", lambda seed: networks.network(seed, 4, channels_first=True)), ("xla", xla_graphs.graph)],
)
def test_our_pass_agrees_on_the_graph_that_tensorflows_was_given(tmp_path, name, make):
    (tmp_path / "cases").write_bytes(pickle.dumps([make(seed) for seed in range(GRAPHS)]))
    done = capture(tmp_path, SESSIONS, TF_XLA_FLAGS=AUTO_JIT if name == "xla" else "")
    assert done.returncode == 0, done.stderr
    found = verdicts(graphs_in(tmp_path), name)
    # Grappler skips the smallest graphs. A dump lacks the order of the edges, which breaks ties in clustering.
    assert len(found) >= 0.8 * GRAPHS
    assert sum(found) >= 0.95 * len(found), f"{sum(found)} of {len(found)}"


LARGE = """
import numpy as np, tensorflow as tf
weights = np.random.default_rng(0).random((200, 200), "f")
print(tf.function(lambda x: tf.sin(tf.tanh(x @ weights) @ weights.T))(weights).shape)
"""


def test_a_capture_stays_within_its_limit_and_opens_as_far_as_it_goes(tmp_path):
    done = capture(tmp_path, LARGE, options=["--limit", "1"])
    assert (done.returncode, done.stdout) == (0, "(200, 200)\n")
    assert "reached its limit of 1 MiB" in done.stderr
    assert 2**19 < sum(path.stat().st_size for path in (tmp_path / "run").rglob("*.pb")) <= 2**20
    info = json.loads(harness.passlens("info", tmp_path / "run", "--json"))
    assert info["graphs"] and any("limit" in note for note in info["notes"])


def test_signals_reach_the_program_and_its_own_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customized')")
    program = "import time\ntry:\n  print('ready', flush=True); time.sleep(60)\nexcept KeyboardInterrupt:\n  exit(5)"
    command = [harness.BINARY, "capture", "-o", tmp_path / "run", "--", sys.executable, "-c", program]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, preexec_fn=restore) as running:
        assert [running.stdout.readline() for _ in range(2)] == ["customized\n", "ready\n"]
        running.send_signal(signal.SIGINT)
        assert running.wait(30) == 5
