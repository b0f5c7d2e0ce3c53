"""The whole `passlens optimize` process, beside Grappler's layout call on a graph that is already in memory.

usage: python benches/optimize.py GRAPH.pb...     (needs TensorFlow; $PASSLENS defaults to target/release/passlens)
"""

import json
import os
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("PASSLENS", str(ROOT / "target/release/passlens"))
sys.path.append(str(ROOT / "tests/tensorflow"))

import harness

TARGET = "gpu:6.0"
PASSES = ["none", "layout", "layout,vectorize,tensorrt,ngraph"]


def best_milliseconds(work: Callable[[], object], rounds: int) -> float:
    return 1e3 * min(timeit.repeat(work, number=1, repeat=rounds))


def row(model: Path, scratch: Path) -> str:
    source, output = scratch / "in.pb", scratch / "out.pb"
    harness.passlens("optimize", model, "-o", source, "--passes", "none")
    info = json.loads(harness.passlens("info", source, "--json"))
    optimize = partial(harness.passlens, "optimize", source, "-o", output, "--target", TARGET, "--passes")
    none, layout, four = (best_milliseconds(partial(optimize, passes), 9) for passes in PASSES)
    graph = harness.tf.GraphDef.FromString(source.read_bytes())
    grappler = best_milliseconds(harness.layout_call(graph, info["fetches"], TARGET), 3)
    times = f"{grappler:,.0f} | {layout:.1f} | {grappler / layout:.1f}× | {none:.1f} | {four:.1f} | {four / none:.1f}×"
    return f"| {model.name.split('.')[0]} | {info['nodes']:,} | {times} |"


def main() -> None:
    print("| Graph | Nodes | Grappler, ms | `layout`, ms | Lead | `none`, ms | Four passes, ms | Against `none` |")
    print("|---" * 8 + "|")
    # In memory, because our write waits for the disk, and Grappler writes nothing.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        for model in sys.argv[1:]:
            print(row(Path(model), Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
