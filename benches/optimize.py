"""The whole `passlens optimize` process, beside Grappler's layout call on a graph that is already in memory.

usage: python benches/optimize.py GRAPH.pb...     (needs TensorFlow; $PASSLENS defaults to target/dist/passlens)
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
os.environ.setdefault("PASSLENS", str(ROOT / "target/dist/passlens"))
sys.path.append(str(ROOT / "tests/tensorflow"))

import harness

TARGET = "gpu:6.0"
PASSES = ["none", "layout", "layout,vectorize,tensorrt,ngraph"]
ROUNDS = 21


def best_milliseconds(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a slow spell of the machine hits them all."""
    rounds = [[timeit.timeit(job, number=1) for job in jobs] for _ in range(ROUNDS)]
    return [1e3 * min(seconds) for seconds in zip(*rounds, strict=True)]


def row(model: Path, scratch: Path) -> str:
    source, output = scratch / "in.pb", scratch / "out.pb"
    harness.passlens("optimize", model, "-o", source, "--passes", "none")
    info = json.loads(harness.passlens("info", source, "--json"))
    optimize = partial(
        harness.passlens, "optimize", source, "-o", output, "--advice=none", "--target", TARGET, "--passes"
    )
    graph = harness.tf.GraphDef.FromString(source.read_bytes())
    theirs = harness.layout_call(graph, info["fetches"], TARGET)
    grappler, none, layout, four = best_milliseconds(theirs, *(partial(optimize, passes) for passes in PASSES))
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
