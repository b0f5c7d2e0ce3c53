"""Our schema, registry and text format against TensorFlow's own."""

import runpy

import harness
import numpy as np
import tensorflow as tf2
from harness import tf
from google.protobuf import text_format
from networks import network
from tensorflow.core.protobuf import saved_model_pb2


def test_the_registry_is_what_the_script_writes():
    folder = harness.ROOT / "assets/ops"
    assert runpy.run_path(str(folder / "generate.py"))["registry"]() == (folder / "registry.pb").read_bytes()


def test_text_round_trips_through_tensorflow(tmp_path):
    with tf.Graph().as_default() as built:
        tf.import_graph_def(network(0, 4, channels_first=False)[0])
        bits = np.random.default_rng(0).integers(0, 0x7F000000, 500, np.uint32)
        built.create_op("NoOp", [], attrs={"_f": tf.AttrValue(list={"f": [*bits.view("f"), np.inf, -0.0]})})
        for value in (bytes(range(256)), np.float16(0.1), 0.1 + 2j, np.uint64(2**64 - 1), np.int8(-3), [True], 1e-300):
            tf.constant(np.array(value))
    graph = built.as_graph_def()
    assert harness.optimize(graph, [], "--passes", "none", output="out.pbtxt")[0] == graph

    (tmp_path / "in.pbtxt").write_text(text_format.MessageToString(graph))
    harness.passlens("optimize", tmp_path / "in.pbtxt", "-o", tmp_path / "out.pb", "--passes", "none")
    assert tf.GraphDef.FromString((tmp_path / "out.pb").read_bytes()) == graph


def test_a_saved_model_reads_as_binary_and_as_text(tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        module = tf2.Module()
        module.filter = tf2.Variable(np.ones((1, 1, 3, 4), "f"))
        module.apply = tf2.function(lambda x: tf.nn.conv2d(x, module.filter, 1, "SAME"), [tf.TensorSpec((1, 5, 6, 3))])
        session.run(module.filter.initializer)
        tf2.saved_model.save(module, str(tmp_path / "model"))
    saved = saved_model_pb2.SavedModel.FromString((tmp_path / "model/saved_model.pb").read_bytes())
    (tmp_path / "model.pbtxt").write_text(text_format.MessageToString(saved))

    for source in (tmp_path / "model", tmp_path / "model.pbtxt"):
        harness.passlens("optimize", source, "-o", tmp_path / "out.pb", "--passes", "none")
        assert tf.GraphDef.FromString((tmp_path / "out.pb").read_bytes()) == saved.meta_graphs[0].graph_def
        described = harness.passlens("info", source)
        assert "float32 1×5×6×4" in described and "skipped" not in described
