"""Runs the passlens binary, real TensorFlow and real Grappler on one graph."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # only oneDNN has NCHW kernels for a CPU

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import device_properties_pb2, rewriter_config_pb2
from tensorflow.python.grappler import cluster, tf_optimizer

tf.disable_eager_execution()
tf.disable_control_flow_v2()
tf.logging.set_verbosity(tf.logging.ERROR)

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PASSLENS", ROOT / "target/debug/passlens"))
Json = dict[str, Any]


def passlens(*arguments: object) -> str:
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def info(graph: tf.GraphDef) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "in.pb")).write_bytes(graph.SerializeToString())
        described: Json = json.loads(passlens("info", source, "--json", "--shapes"))
        return described


def optimize(
    graph: tf.GraphDef, fetches: Sequence[str], *options: object, output: str = "out.pb"
) -> tuple[tf.GraphDef, Json]:
    """The optimized graph, and the report."""
    with tempfile.TemporaryDirectory() as folder:
        source, result, report = (Path(folder, name) for name in ("in.pb", output, "report.json"))
        source.write_bytes(graph.SerializeToString())
        passlens("optimize", source, "-o", result, "--report", report, *(f"--fetch={f}" for f in fetches), *options)
        data = result.read_bytes()
        parsed = text_format.Parse(data, tf.GraphDef()) if output.endswith("txt") else tf.GraphDef.FromString(data)
        return parsed, json.loads(report.read_text())


def grappler(graph: tf.GraphDef, fetches: Sequence[str], target: str, aggressive: bool = False) -> tf.GraphDef:
    return layout_call(graph, fetches, target, aggressive)()


def layout_call(
    graph: tf.GraphDef, fetches: Sequence[str], target: str, aggressive: bool = False, alone: bool = True
) -> Callable[[], Any]:
    """Grappler's layout pass, alone or among its usual passes, with every node on a device that is only described."""
    kind, _, architecture = target.upper().partition(":")
    devices = {name: device_properties_pb2.NamedDevice(name=f"/device:{name}:0") for name in ("CPU", kind)}
    for name, device in devices.items():
        device.properties.type = name
        device.properties.environment["architecture"] = architecture

    item = tf.MetaGraphDef(graph_def=graph)
    item.collection_def["train_op"].node_list.value.extend(fetches)
    for node in item.graph_def.node:
        node.device = node.device or devices[kind].name
    rewriter = rewriter_config_pb2.RewriterConfig
    options = rewriter(
        optimizers=["layout"] if alone else [],
        layout_optimizer=rewriter.AGGRESSIVE if aggressive else rewriter.ON,
        cpu_layout_conversion=rewriter.NCHW_TO_NHWC,
        meta_optimizer_iterations=rewriter.ONE if alone else rewriter.DEFAULT_NUM_ITERS,
        min_graph_nodes=-1,
        fail_on_optimizer_errors=True,
    )
    config = tf.ConfigProto(graph_options=tf.GraphOptions(rewrite_options=options))
    described = cluster.Cluster(devices=list(devices.values()))
    return lambda: tf_optimizer.OptimizeGraph(config, item, cluster=described)


def run(graph: tf.GraphDef, fetches: Sequence[str], open_size: int = 2) -> list[Any]:
    """The fetched values for seeded inputs, with TensorFlow's own rewrites switched off."""
    unplaced = tf.GraphDef.FromString(graph.SerializeToString())
    random, feeds = np.random.default_rng(0), {}
    for node in sorted(unplaced.node, key=lambda node: node.name):
        node.device = ""
        if node.op == "Placeholder":
            sizes = [open_size if dim.size < 0 else dim.size for dim in node.attr["shape"].shape.dim]
            dtype = tf.as_dtype(node.attr["dtype"].type).as_numpy_dtype
            feeds[f"{node.name}:0"] = np.asarray(random.uniform(0.1, 0.9, sizes)).astype(dtype)
    config = tf.ConfigProto(operation_timeout_in_ms=60_000)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        tf.import_graph_def(unplaced, name="")
        return list(session.run([name if ":" in name else f"{name}:0" for name in fetches], feeds))


def assert_same_values(got: Sequence[Any], wanted: Sequence[Any]) -> None:
    for a, b in zip(got, wanted, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4 * max(1.0, float(np.abs(b).max(initial=0))))


def structure(graph: tf.GraphDef) -> Json:
    """Each node's op, inputs and attributes, whatever the order, the defaults and the encoding of constants."""
    complete = tf.GraphDef.FromString(graph.SerializeToString())
    registry = tf.Graph()
    described = {}
    for node in complete.node:
        defaults = {a.name: a.default_value for a in registry.op_def_for_type(node.op).attr}
        attrs = {
            key: tf.make_ndarray(value.tensor).tolist() if value.HasField("tensor") else str(value)
            for key, value in node.attr.items()
            if value != defaults.get(key) and key != "_class"  # loading a graph into Grappler drops colocation
        }
        inputs = [name.removesuffix(":0") for name in node.input]
        data, control = [name for name in inputs if name[0] != "^"], {name for name in inputs if name[0] == "^"}
        described[node.name] = (node.op, data, control, attrs)
    return described


def warnings(report: Json) -> list[str]:
    return [remark["code"] for remark in report["remarks"] if remark["warning"]]
