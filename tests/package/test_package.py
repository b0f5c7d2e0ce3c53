"""The Python package, as it is installed from the wheel. `.ci/run` builds that."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import keras
import numpy as np
import passlens
import pytest
import tensorflow as tf

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "assets/examples/residual_block.pbtxt"
IMAGE = tf.random.stateless_uniform([2, 8, 8, 3], [1, 2])
FROZEN = "inline,freeze,fold,prune"
Dataset = tf.data.Dataset


def assert_same(got, wanted):
    tf.nest.map_structure(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5), got, wanted)


def python(source, folder):
    environment = {**os.environ, "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    done = subprocess.run([sys.executable, "-c", source], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_python_of_the_readme_and_the_manual_runs(tmp_path):
    pages = [(ROOT / page).read_text() for page in ("README.md", "docs/python.md")]
    blocks = [block for page in pages for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL)]
    assert "fully lifted" in python("\n".join(blocks), tmp_path)


def test_a_file_needs_no_tensorflow(tmp_path):
    source = f"""import sys, passlens
print(passlens.explain({str(EXAMPLE)!r}, passes=["layout"], set={{"layout.aggressive": True}}))
print(passlens.optimize({str(EXAMPLE)!r}, output="-out.pb").exists(), "tensorflow" in sys.modules)
print(passlens.show({str(EXAMPLE)!r}, select="conv1")._repr_html_()[:7])"""
    printed = python(source, tmp_path)
    assert "[stays-at-wall]" in printed and printed.endswith("True False\n<iframe\n")


@pytest.mark.skipif("PASSLENS" in os.environ, reason="the package is not installed from a wheel")
def test_the_wheel_holds_the_plugin():
    assert b"TF_InitGraph" in passlens.plugin_library().read_bytes()


def test_failures_have_the_command_lines_message():
    for options, message in [
        ({"fetch": "absent"}, "absent"),
        ({"pases": "xla"}, "--passes"),
        ({"passes": "xl"}, "xla"),
    ]:
        with pytest.raises(passlens.Error, match=message):
            passlens.explain(EXAMPLE, **options)
    with pytest.raises(TypeError, match="wrap it in tf.function"):
        passlens.explain(lambda x: x)
    with pytest.raises(TypeError, match="output="):
        passlens.optimize(EXAMPLE)


def test_the_window_opens_without_blocking_and_its_files_go_when_it_closes(tmp_path, monkeypatch):
    window = tmp_path / "window"
    window.write_text(f'#!/bin/sh\nuntil [ -e {tmp_path}/close ]; do sleep 0.1; done\necho "$@" > {tmp_path}/words\n')
    window.chmod(0o755)
    monkeypatch.setenv("PASSLENS", str(window))
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert passlens.show(tf.function(lambda x: x * 2), IMAGE, passes="xla") is None
    (folder,) = tmp_path.glob("passlens-*")
    assert (folder / "_lambda_.pb").exists()
    (tmp_path / "close").touch()
    while folder.exists():
        time.sleep(0.05)
    assert "--passes=xla" in (tmp_path / "words").read_text()


def test_a_function_keeps_its_signature_its_variables_and_its_side_effects():
    kernel, calls = tf.Variable(tf.ones([3, 3, 3, 4])), tf.Variable(0)
    inner = tf.function(lambda x: tf.nn.conv2d(x, kernel, 1, "SAME"))

    @tf.function
    def function(x, more, scale=2):
        calls.assign_add(1)
        return {"y": inner(x) * scale, "none": None, "rest": (more["b"] - more["a"],)}

    more = {"b": tf.constant(2.0), "a": tf.constant(5.0)}
    for passes in ("layout", "inline,lower,prune"):
        optimized = passlens.optimize(function, IMAGE, more, passes=passes)
        kernel.assign(kernel * 2)
        before = int(calls)
        got = optimized(IMAGE.numpy() * 2, more=more, scale=2)
        assert int(calls) == before + 1 and got.pop("none") is None
        assert_same(got, {"y": inner(IMAGE * 2) * 2, "rest": (-3.0,)})


def test_a_function_without_results_still_runs():
    total = tf.Variable(1.0)

    @tf.function
    def step(x):
        total.assign_add(x)

    passlens.optimize(step, tf.TensorSpec([]), passes="prune")(2.0)
    assert float(total) == 3


def test_an_edited_function_does_not_take_the_place_of_its_original():
    inner = tf.function(lambda x: tf.nn.relu(tf.nn.conv2d(x, tf.ones([1, 1, 3, 4]), 1, "SAME")))
    function = tf.function(lambda x: inner(x))
    wanted = function(IMAGE)
    optimized = passlens.optimize(function, IMAGE, target="gpu:6.0")
    assert "NCHW" in str(optimized.graph.as_graph_def())
    assert_same(function(IMAGE), wanted)


def test_a_frozen_model_keeps_the_weights_that_it_had():
    model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3), keras.layers.Dropout(0.5)])
    frozen, live = passlens.optimize(model, passes=FROZEN), passlens.optimize(model)
    before = model(IMAGE)
    model.set_weights([weight + 1 for weight in model.get_weights()])
    assert_same((frozen(IMAGE), live(IMAGE[:1])), (before, model(IMAGE[:1])))


def test_a_loaded_signature_is_a_function_too(tmp_path):
    inputs = {name: keras.Input((3,), name=name) for name in "ba"}
    model = keras.Model(inputs, keras.layers.Dense(2)(inputs["a"] - inputs["b"]))
    values = {"a": IMAGE[0, 0], "b": IMAGE[0, 1]}
    assert_same(passlens.optimize(model)(values), model(values))
    model.export(tmp_path, verbose=False)
    loaded = tf.saved_model.load(tmp_path)
    signature = loaded.signatures["serving_default"]
    assert_same(passlens.optimize(signature, passes=FROZEN)(**values), signature(**values))


def test_a_graph_keeps_its_variables():
    with tf.Graph().as_default() as graph:
        tf.multiply(tf.compat.v1.get_variable("v", initializer=3.0), 2.0, name="y")
    with tf.compat.v1.Session(graph=passlens.optimize(graph)) as session:
        session.run(tf.compat.v1.global_variables_initializer())
        assert session.run("y:0") == 6
    assert isinstance(passlens.optimize(graph.as_graph_def()), tf.compat.v1.GraphDef)


def test_remarks_name_the_line_in_a_function_and_in_one_that_it_calls():
    def wall(x):
        return tf.math.special.dawsn(x)

    line = f"test_package.py:{wall.__code__.co_firstlineno + 1}"
    inner = tf.function(wall)
    for function in (inner, tf.function(lambda x: inner(x))):
        report = passlens.explain(function, IMAGE, passes="inline,xla", target="cpu")
        assert [remark.source for remark in report.remarks if remark.code == "not-supported"] == [line]
        assert all(remark.source.startswith("test_package.py:") for remark in report.remarks if remark.source)


def test_a_dataset_keeps_what_it_declares_and_its_live_state():
    gain = tf.Variable(2.0)
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
    words = keras.layers.StringLookup(vocabulary=["1", "2"])
    options = tf.data.Options()
    options.threading.private_threadpool_size = 3
    dataset = Dataset.range(100).with_options(options).map(lambda n: {"n": n, "word": words(tf.as_string(n))}).cache()
    dataset = (
        dataset.shuffle(9, 1, False)
        .map(lambda row: (row["word"], tf.ensure_shape(table.lookup(row["n"]), []) * gain))
        .batch(8)
    )

    fast = dataset.apply(passlens.vectorize)
    assert [remark.code for remark in passlens.explain(dataset).remarks].count("swapped") == 2
    assert (fast.element_spec, len(fast)) == (dataset.element_spec, len(dataset))
    assert fast.options().threading.private_threadpool_size == 3
    gain.assign(5.0)
    table.insert(tf.constant([7], tf.int64), [1.0])
    assert_same(list(fast), list(dataset))


PIPELINES = {
    "sampled": lambda d: Dataset.sample_from_datasets([d.map(tf.exp), d], [0.3, 0.7], seed=1).batch(8),
    "fused": lambda d: d.apply(tf.data.experimental.map_and_batch(tf.exp, 8)),
    "unique": lambda d: d.map(lambda x: tf.cast(x[0] * 9, tf.int64)).batch(8).unbatch().unique(),
    "zip": lambda d: Dataset.zip({"a": d.map(tf.exp, 2), "b": d}).skip(1).shard(2, 0).repeat(2).take(70).batch(8, True),
    "concatenate": lambda d: d.map(tf.exp).filter(lambda x: x[0] > 1).concatenate(d).padded_batch(8, [4]).prefetch(1),
    "interleave": lambda d: Dataset.range(2).interleave(lambda i: d.skip(i).map(tf.exp), 2, 1, 2).batch(8, False, 2),
    "generator": lambda d: Dataset.from_generator(lambda: d, output_signature=d.element_spec).map(tf.exp).batch(8),
    "below ignore_errors": lambda d: d.map(tf.sin).ignore_errors().map(tf.exp).batch(8).unbatch(),
}


@pytest.mark.parametrize("case", PIPELINES)
def test_each_step_is_rebuilt_as_it_was(case):
    dataset = PIPELINES[case](Dataset.from_tensor_slices(np.linspace(-1, 1, 300, dtype="f").reshape(100, 3)))
    fast = passlens.vectorize(dataset)
    assert fast is not dataset and fast.cardinality() == dataset.cardinality()
    assert_same(list(fast), list(dataset))


KEEP_ONE_OUTCOME = {
    "an unseeded shuffle": lambda d: d.shuffle(300, reshuffle_each_iteration=False),
    "a cached shuffle": lambda d: d.shuffle(300).cache(),
    "a cached seeded shuffle": lambda d: d.shuffle(300, seed=1).cache(),
    "cached noise": lambda d: d.map(lambda n: n + tf.random.uniform([], 0, 9, tf.int64)).cache(),
}


@pytest.mark.parametrize("case", KEEP_ONE_OUTCOME)
def test_a_step_that_keeps_an_outcome_of_chance_is_never_copied(case):
    shared = KEEP_ONE_OUTCOME[case](Dataset.range(300).map(lambda n: n * 2))
    list(shared)
    training = shared.skip(60).batch(32)
    assert_same(list(passlens.vectorize(training)), list(training))
    assert "Maps above" in passlens.explain(training).summary
    pairs = Dataset.zip(shared.map(lambda n: n + 1), shared.map(lambda n: n - 1)).batch(32)
    assert_same(list(passlens.vectorize(pairs)), list(pairs))


def test_a_map_on_a_file_in_an_interleave_is_vectorized_and_keras_attributes_stay(tmp_path):
    (tmp_path / "numbers").write_text("\n".join(map(str, range(100))))
    files = Dataset.from_tensor_slices([str(tmp_path / "numbers")] * 2)
    dataset = files.interleave(lambda file: tf.data.TextLineDataset(file).map(tf.strings.to_number)).batch(8)
    dataset.class_names = ["odd", "even"]
    fast = passlens.vectorize(dataset)
    assert fast is not dataset and fast.class_names == ["odd", "even"]
    assert_same(list(fast), list(dataset))


def test_a_small_map_behind_python_is_left_alone():
    def in_python(n):
        return tf.ensure_shape(tf.numpy_function(np.negative, [n], tf.int64), [])

    dataset = Dataset.range(99).map(in_python).map(lambda n: n * 2 + 1).batch(8)
    assert passlens.vectorize(dataset) is dataset
    assert "the map above it runs Python" in str(passlens.explain(dataset))


@pytest.mark.parametrize("layer", [keras.layers.LSTM, keras.layers.GRU, keras.layers.SimpleRNN])
def test_a_live_recurrent_model_is_frozen(layer):
    model = keras.Sequential([keras.Input((8, 3)), layer(3)])
    frozen = passlens.optimize(model, passes="inference")
    assert_same(frozen(IMAGE[0]), model(IMAGE[0]))
    assert "ReadVariableOp" not in {op.type for op in frozen.graph.get_operations()} and not frozen.captured_inputs


def test_a_live_batch_norm_is_folded():
    model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3), keras.layers.BatchNormalization()])
    model.set_weights([np.abs(weight) + 0.5 for weight in model.get_weights()])
    folded = passlens.optimize(model, passes="inference")
    assert_same(folded(IMAGE), model(IMAGE))
    functions = folded.graph.as_graph_def().library.function
    ops = {node.op for function in functions for node in function.node_def}
    assert "Conv2D" in ops and ops.isdisjoint({"Mul", "Rsqrt"})


def test_what_cannot_be_improved_comes_back_as_it_is():
    def claimed(n):
        values = tf.range(n % 3 + 1)
        values.set_shape([3])
        return values

    hidden_claim = Dataset.range(9).map(claimed).scan(0, lambda n, x: (n, x)).map(tf.reduce_sum).batch(4)
    for dataset in (Dataset.range(9).batch(4), hidden_claim):
        assert passlens.vectorize(dataset) is dataset


def test_a_live_model_is_frozen_for_inference_and_for_the_advice():
    image = keras.Input((8, 8, 3))
    model = keras.Model(image, keras.layers.Conv2D(2, 3)(keras.layers.Conv2D(4, 3, activation="relu")(image)))
    assert passlens.explain(model, passes="tensorrt").advice[0]["kind"] == "passes"
    assert "freeze: 4 variables" in passlens.explain(model, passes="inference").summary
    value = np.ones((1, 8, 8, 3), np.float32)
    np.testing.assert_allclose(passlens.optimize(model, passes="inference")(value), model(value), atol=1e-5)
