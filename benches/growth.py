"""How time and memory grow when a graph has ten times the nodes, for the shapes that are hardest on each pass.

usage: python benches/growth.py [--nodes N] [SHAPE...]
It needs GNU time. $PASSLENS defaults to target/dist/passlens.
"""

import argparse
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from growth_shapes import CLUSTERING_SHAPES, LAYOUT_SHAPES, XLA_SHAPES, Graph, Shape

PASSLENS = os.environ.get("PASSLENS", str(Path(__file__).resolve().parents[1] / "target/dist/passlens"))
FACTOR = 10
ROUNDS = 3

XLA = {"xla": ["--passes", "xla", "--target", "cpu"]}
CLUSTERING = XLA | {
    "tensorrt 2": ["--passes", "tensorrt", "--set", "tensorrt.max_allowed_engines=0"],
    "tensorrt 1.15": ["--passes", "tensorrt", "--set", "tensorrt.profile=1.15"],
    "ngraph": ["--passes", "ngraph"],
}
LAYOUT = {"layout": ["--passes", "layout", "--target", "gpu:6.0"]}


class Cost(NamedTuple):
    seconds: float
    """Of CPU time, which other load on the machine disturbs less than it does the clock."""
    mebibytes: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(model: Path, options: list[str]) -> Cost:
    # Linux counts this script's own memory in the peak of a direct child, so `time` stands in between.
    command = ["/usr/bin/time", "-f", "%M", PASSLENS, "optimize", str(model), "-o", str(model.with_name("out.pb"))]
    before = children_seconds()
    done = subprocess.run([*command, "--advice=none", *options], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return Cost(children_seconds() - before, int(done.stderr.split()[-1]) / 1024)


def write(shape: Shape, nodes: int, path: Path) -> Path:
    """Writes the shape with as many repeats as give about this many nodes."""
    few, more = Graph(), Graph()
    shape(few, 100)
    shape(more, 200)
    graph = Graph()
    shape(graph, nodes * 100 // (len(more.nodes) - len(few.nodes)))
    path.write_bytes(graph.encode())
    return path


def figures(models: list[Path], options: list[str]) -> str:
    """The two sizes take turns, so that a slow spell of the machine hits both."""
    rounds = [[cost(model, options) for model in models] for _ in range(ROUNDS)]
    small, large = (min(costs) for costs in zip(*rounds, strict=True))
    time = f"{small.seconds:.3f} | {large.seconds:.2f} | {large.seconds / small.seconds:.1f}×"
    return f"{time} | {small.mebibytes:,.0f} | {large.mebibytes:,.0f} | {large.mebibytes / small.mebibytes:.1f}×"


def main() -> None:
    cases = {shape.__name__: (shape, CLUSTERING) for shape in CLUSTERING_SHAPES}
    cases |= {shape.__name__: (shape, XLA) for shape in XLA_SHAPES}
    cases |= {shape.__name__: (shape, LAYOUT) for shape in LAYOUT_SHAPES}
    parser = argparse.ArgumentParser(description="Prints the cost of each shape at two sizes, and the ratios.")
    parser.add_argument("--nodes", type=int, default=10_000, help="the smaller size (default: %(default)s)")
    parser.add_argument("--only", default="", metavar="PASS", help="measure only this pass")
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(cases)} (default: all)")
    arguments = parser.parse_args()
    for name in arguments.shapes:
        if name not in cases:
            parser.error(f"there is no shape {name}")

    few, many = arguments.nodes, arguments.nodes * FACTOR
    print(f"| Shape | Pass | {few:,} nodes, s | {many:,}, s | Ratio | {few:,} nodes, MiB | {many:,}, MiB | Ratio |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.shapes or cases:
            shape, passes = cases[name]
            models = [write(shape, nodes, Path(scratch) / f"{nodes}.pb") for nodes in (few, many)]
            for title, options in passes.items():
                if title.startswith(arguments.only):
                    print(f"| {name} | {title} | {figures(models, options)} |", flush=True)


if __name__ == "__main__":
    main()
