"""What TensorFlow's own auto-clustering makes of graphs. It reads its flags once, so each set takes a process."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

# The graph before marking, after it, and after declustering.
DUMPS = ("before_clone_constants", "before_increase_dynamism", "encapsulate_subgraphs_before")
REWRITTEN_SLICE = "/static_shaped_slice/static_shaped_slice"


def observe(cases, flags="", lowering=False):
    """For each pair of a graph and its fetches, TensorFlow's three dumps. Grappler is off, and nothing is run."""
    environment = {
        "TF_XLA_FLAGS": f"--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit --tf_xla_clustering_debug {flags}",
        "TF_CPP_VMODULE": "clone_constants_for_better_clustering=1,encapsulate_subgraphs_pass=1",
        "TF_DUMP_GRAPH_FMT": "BIN",
    }
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "exchange")
        exchange.write_bytes(pickle.dumps((cases, lowering)))
        command = [sys.executable, __file__, exchange]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[-3000:]
        return pickle.loads(exchange.read_bytes())


def clusters(graph, names):
    """The members of each cluster, as far as they are among `names`."""
    found = {}
    for node in graph.node:
        name = node.name.removesuffix(REWRITTEN_SLICE)
        if "_XlaCluster" in node.attr and name in names:
            found.setdefault(node.attr["_XlaCluster"].s, []).append(name)
    return sorted(map(sorted, found.values()))


def dumps_of(graph, fetches, lowering, folder):
    os.environ["TF_DUMP_GRAPH_PREFIX"] = str(folder)
    config = tf.ConfigProto(device_count={"CPU": 2})
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    config.graph_options.optimizer_options.do_function_inlining = lowering
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as imported, tf.Session(config=config) as session:
        tf.import_graph_def(graph, name="")
        targets = [name for name in fetches if ":" not in name and not imported.get_operation_by_name(name).outputs]
        tensors = [name if ":" in name else f"{name}:0" for name in fetches if name not in targets]
        feeds = [f"{node.name}:0" for node in graph.node if node.op == "Placeholder"]
        session._make_callable_from_options(CallableOptions(feed=sorted(feeds), fetch=sorted(tensors), target=targets))
    paths = [next(folder.glob(f"{name}*.pb"), None) for name in DUMPS]
    return [path and tf.GraphDef.FromString(path.read_bytes()) for path in paths]


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    cases, lowering = pickle.loads(exchange.read_bytes())
    answers = [dumps_of(*case, lowering, exchange.with_name(str(number))) for number, case in enumerate(cases)]
    exchange.write_bytes(pickle.dumps(answers))
