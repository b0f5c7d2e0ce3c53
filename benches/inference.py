"""`--passes inference` on Keras applications: what it takes, and what stock TensorFlow gains from it.

usage: python benches/inference.py [APPLICATION...]     (needs TensorFlow; $PASSLENS defaults to target/dist/passlens)
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

BINARY = os.environ.get("PASSLENS", str(Path(__file__).resolve().parents[1] / "target/dist/passlens"))
APPLICATIONS = ["MobileNetV2", "ResNet50", "EfficientNetB0", "DenseNet121", "InceptionV3"]
ROUNDS = 3
CALLS = 30


def serve(folder: str) -> None:
    """Prints the seconds that loading takes, the first call, and the median of the later calls."""
    tf.zeros([1]).numpy()
    start = time.perf_counter()
    model = tf.saved_model.load(folder)
    load = time.perf_counter() - start
    signature = model.signatures["serving_default"]
    inputs = {name: tf.ones([1, *spec.shape[1:]]) for name, spec in signature.structured_input_signature[1].items()}
    first, *later = timeit.repeat(lambda: signature(**inputs), number=1, repeat=1 + CALLS)
    print(json.dumps([load, first, statistics.median(later)]))


def served(folder: Path) -> list[float]:
    """In a new process, so that nothing is cached."""
    command = [sys.executable, __file__, "--serve", str(folder)]
    seconds: list[float] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return seconds


def optimize(source: Path, output: Path) -> tuple[float, int, str]:
    """The seconds, the peak memory in bytes, and what the command prints."""
    command = [
        "/usr/bin/time",
        "-f",
        "%M",
        BINARY,
        "optimize",
        str(source),
        "-o",
        str(output),
        "--passes=inference",
        "--advice=none",
    ]
    shutil.rmtree(output, ignore_errors=True)
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) << 10, done.stdout


def rows(name: str, scratch: Path) -> tuple[str, str]:
    source, output = scratch / "in", scratch / "out"
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(weights=None)
    # With the initial scales of 1 and offsets of 0, there would be nothing to fold.
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(tf.random.uniform(weight.shape, 0.8, 1.2))
    model.export(str(source), verbose=False)
    weights = 4 * model.count_params()

    loaded = tf.saved_model.load(str(source))
    signature = loaded.signatures["serving_default"]
    ours, theirs, latencies = [], [], []
    for _ in range(ROUNDS):
        ours.append(optimize(source, output))
        theirs.append(timeit.timeit(lambda: convert_variables_to_constants_v2(signature), number=1))
        latencies.append(served(source) + served(output))
    seconds, memory, printed = min(ours)
    ratios = f"{min(theirs) / seconds:.1f}× | {memory / weights:.1f}×"
    cost = f"{weights >> 20} MiB | {min(theirs):.2f} | {seconds:.2f} | {ratios}"

    best = [min(column) for column in zip(*latencies, strict=True)]
    nodes = " → ".join(re.findall(r"(?:before|after) +([\d,]+) nodes", printed))
    gain = " | ".join(
        f"{1e3 * before:,.0f} → {1e3 * after:,.0f}" for before, after in zip(best[:3], best[3:], strict=True)
    )
    return f"| {name} | {cost} |", f"| {name} | {nodes} | {gain} |"


def main() -> None:
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2])
        return
    measured = []
    for name in sys.argv[1:] or APPLICATIONS:
        # In memory, because our write waits for the disk, and TensorFlow's call writes nothing.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
            measured.append(rows(name, Path(scratch)))
    costs, gains = zip(*measured, strict=True)
    print("| Model | Weights | TensorFlow, s | passlens, s | Times faster | Peak memory ÷ weights |", *costs, sep="\n")
    print("\n| Model | Nodes | Load, ms | First call, ms | Later calls, ms |", *gains, sep="\n")


if __name__ == "__main__":
    main()
