"""The whole `passlens optimize --passes xla` process, beside TensorFlow's marking pass alone on the same graph.

usage: python benches/xla.py [NODES...]     (needs TensorFlow; $PASSLENS defaults to target/dist/passlens)
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from growth import PASSLENS, XLA, write
from growth_shapes import XLA_SHAPES, chain

ROUNDS = 3
PATIENCE_SECONDS = 120
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3, "min": 6e4}

# It prepares a run of every node that nothing reads, with Grappler off, and runs nothing.
SESSION = """
import sys
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

graph = tf.GraphDef.FromString(open(sys.argv[1], "rb").read())
read = {name.lstrip("^").partition(":")[0] for node in graph.node for name in node.input}
ends = [node for node in graph.node if node.name not in read]
config = tf.ConfigProto()
config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
config.graph_options.rewrite_options.disable_meta_optimizer = True
with tf.Graph().as_default(), tf.Session(config=config) as session:
    tf.import_graph_def(graph, name="")
    session._make_callable_from_options(CallableOptions(
        feed=[f"{node.name}:0" for node in graph.node if node.op == "Placeholder"],
        fetch=[f"{node.name}:0" for node in ends if node.op != "NoOp"],
        target=[node.name for node in ends if node.op == "NoOp"],
    ))
"""


def marking_milliseconds(model: Path) -> float | None:
    """By the timer that the pass itself logs. None if that takes too long to appear."""
    flags = {
        "TF_XLA_FLAGS": "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit",
        "TF_CPP_VMODULE": "mark_for_compilation_pass=1",
        "TF_CPP_MIN_LOG_LEVEL": "0",
    }
    command = ["timeout", str(PATIENCE_SECONDS), sys.executable, "-c", SESSION, str(model)]
    with subprocess.Popen(command, env=os.environ | flags, stderr=subprocess.PIPE, text=True) as session:
        for line in session.stderr or []:
            if timer := re.search(r"MarkForCompilationPassImpl::Run time: ([\d.]+) (\w+)", line):
                session.terminate()
                return float(timer[1]) * MILLISECONDS[timer[2]]
    return None


def our_milliseconds(model: Path) -> float:
    start = time.perf_counter()
    command = [PASSLENS, "optimize", str(model), "-o", str(model.with_name("out.pb")), *XLA["xla"], "--advice=none"]
    subprocess.run(command, check=True, capture_output=True)
    return 1e3 * (time.perf_counter() - start)


def main() -> None:
    print("| Shape | Nodes | TensorFlow's marking, ms | passlens, ms | TensorFlow ÷ passlens |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        for shape in [chain, *XLA_SHAPES]:
            for nodes in map(int, sys.argv[1:] or ["10000"]):
                model = write(shape, nodes, Path(scratch, "in.pb"))
                theirs = marking_milliseconds(model)
                ours = min(our_milliseconds(model) for _ in range(ROUNDS))
                figures = f"{theirs:,.0f} | {ours:,.0f} | {theirs / ours:.1f}×" if theirs else f"– | {ours:,.0f} | –"
                print(f"| {shape.__name__} | {nodes:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
