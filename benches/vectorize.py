"""How much faster a vectorized pipeline is than the original, and than the bare wrapper.

Every map is vectorized by force, so that the figures also show whether the pass is right to leave some alone.

usage: python benches/vectorize.py [PASSLENS]     (needs TensorFlow; the default is target/dist/passlens)
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import tensorflow as tf

ROUNDS = 5
BATCH = 64
random = np.random.default_rng(0)


def pixels(*shape: int) -> Any:
    return random.integers(0, 255, (37, *shape), np.uint8)


def record(index: int) -> bytes:
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.extend(random.random(4))
    example.features.feature["y"].int64_list.value.append(index)
    return bytes(example.SerializeToString())


def cases() -> dict[str, tuple[Any, Callable[..., Any], int]]:
    """The elements, the function, and how many elements one pass reads."""
    vectors, labels = random.standard_normal((37, 8), "f"), random.integers(0, 10, 37)
    weights = tf.constant(random.standard_normal((8, 500), "f"))
    features = {"x": tf.io.FixedLenFeature([4], tf.float32), "y": tf.io.FixedLenFeature([], tf.int64)}
    pictures = [tf.io.encode_png(image).numpy() for image in pixels(32, 32, 3)]
    many, few = 20_000, 1_000

    def scale(x: Any) -> Any:
        return tf.cast(x, tf.float32) / 255

    return {
        "scale 8×6×3": (pixels(8, 6, 3), scale, many),
        "normalize 8×6×3": (pixels(8, 6, 3), lambda x: (scale(x) - [0.5, 0.4, 0.4]) / [0.2, 0.2, 0.3], many),
        "channels first 8×6×3": (pixels(8, 6, 3), lambda x: tf.reshape(tf.transpose(x, [2, 0, 1]), [3, -1]), many),
        "crop and pad 8×6×3": (pixels(8, 6, 3), lambda x: tf.pad(x[1:-1, ::2], [[1, 2], [0, 1], [0, 0]]), many),
        "convolve 8×6×3": (
            pixels(8, 6, 3),
            lambda x: tf.nn.conv2d(scale(x)[None], tf.ones([3, 3, 3, 2]), 1, "SAME"),
            many,
        ),
        "standardize 8": (vectors, lambda x: (x - tf.reduce_mean(x)) / tf.math.reduce_std(x), many),
        "one-hot": ((vectors, labels), lambda x, y: (tf.concat([x, x**2], 0), tf.one_hot(y, 10)), many),
        "project 8 to 500": (vectors, lambda x: (x[None] @ weights)[0], many),
        "CSV": ([f"{i},{i / 4},w{i}" for i in range(37)], lambda x: tuple(tf.io.decode_csv(x, [0, 0.0, ""])), many),
        "tf.Example": (
            [record(i) for i in range(37)],
            lambda x: tuple(tf.io.parse_single_example(x, features).values()),
            many,
        ),
        "scale 28×28": (pixels(28, 28), scale, many),
        "standardize 32×32×3": (pixels(32, 32, 3), tf.image.per_image_standardization, many // 4),
        "scale 64×64×3": (pixels(64, 64, 3), scale, many // 4),
        "scale 128×128×3": (pixels(128, 128, 3), scale, few),
        "scale 224×224×3": (pixels(224, 224, 3), scale, few),
        "crop 256×256×3": (pixels(256, 256, 3), lambda x: x[16:48, 16:48], few),
        "unique (partly)": (vectors, lambda x: tf.unique(tf.round(x * 2)).idx + 1, many),
        "decode PNG (partly)": (
            pictures,
            lambda x: scale(tf.ensure_shape(tf.io.decode_png(x), [32, 32, 3])),
            many // 4,
        ),
    }


def everyday() -> dict[str, Any]:
    vectors = tf.data.Dataset.from_tensor_slices(random.standard_normal((37, 8), "f")).repeat().take(10_000)
    images = tf.data.Dataset.from_tensor_slices(pixels(64, 64, 3)).repeat().take(2_000)
    gain = tf.Variable(tf.ones(8))

    def squash(x: Any) -> Any:
        return tf.tanh(x * 2 + 1) - tf.sigmoid(x)

    def deep(x: Any) -> Any:
        for _ in range(5):
            x = squash(x)
        return x

    def checked(x: Any) -> Any:
        tf.debugging.assert_less(x, 100.0)
        return squash(x * gain)

    pipelines = {
        "shuffle": vectors.map(squash).shuffle(500),
        "zip": tf.data.Dataset.zip(vectors.map(squash), vectors.map(tf.exp)),
        "check and variable": vectors.map(checked),
        "unseeded noise": vectors.map(lambda x: squash(x + tf.random.normal([8]))),
        "seeded noise, 6 ops": vectors.map(lambda x: squash(x + tf.random.uniform([8], seed=1))),
        "seeded noise, 26 ops": vectors.map(lambda x: deep(x + tf.random.uniform([8], seed=1))),
        "filter": vectors.map(squash).filter(lambda x: x[0] < 0.5),
        "filter, 1 op": vectors.map(tf.exp).filter(lambda x: x[0] < 3),
        "filter 64×64×3": images.map(lambda x: tf.cast(x, tf.float32) / 255).filter(lambda y: y[0, 0, 0] > 0.1),
        "interleave": tf.data.Dataset.range(2).interleave(lambda _: vectors.take(5_000).map(squash), 2),
    }
    return {name: dataset.batch(BATCH) for name, dataset in pipelines.items()}


def optimized(binary: str, dataset: Any, *options: str) -> tuple[Any, str]:
    """Also returns what the command prints."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.pb"), Path(folder, "out.pb")
        variant = tf.data.experimental.to_variant(dataset)
        source.write_bytes(tf.raw_ops.DatasetToGraphV2(input_dataset=variant, external_state_policy=1).numpy())
        printed = subprocess.check_output([binary, "optimize", source, "-o", result, *options], text=True)
        variant = tf.raw_ops.DatasetFromGraph(graph_def=result.read_bytes())
    return tf.data.experimental.from_variant(variant, dataset.element_spec), printed


def seconds(dataset: Any) -> float:
    start = time.perf_counter()
    dataset.reduce(0, lambda count, _: count + 1)
    return time.perf_counter() - start


def measure(binary: str, name: str, dataset: Any) -> tuple[float, float] | None:
    """Prints a row. Returns its figures if the pass vectorizes the map of its own accord."""
    # The original takes the same way through a file, and the three take turns, so that noise meets them alike.
    steps = ("0", "vectorize/swap", "vectorize")
    forms = [optimized(binary, dataset, "--set=vectorize.force=true", f"--stop-after={step}")[0] for step in steps]
    rounds = [[seconds(form) for form in forms] for _ in range(ROUNDS)]
    original, wrapper, lifted = (min(times) for times in zip(*rounds, strict=True))
    is_left_alone = "nothing swapped" in optimized(binary, dataset)[1]
    print(f"{name:<24}{original / lifted:>9.1f}×{wrapper / lifted:>9.1f}×{'  left alone' * is_left_alone}", flush=True)
    return None if is_left_alone else (original / lifted, wrapper / lifted)


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/dist/passlens"
    print(f"{'speed-up over':<24}{'original':>10}{'wrapper':>10}")
    fully_lifted = []
    for name, (elements, function, count) in cases().items():
        dataset = tf.data.Dataset.from_tensor_slices(elements).repeat().take(count).map(function).batch(BATCH)
        if (figures := measure(binary, name, dataset)) and "partly" not in name:
            fully_lifted.append(figures)
    medians = "".join(f"{statistics.median(column):>9.1f}×" for column in zip(*fully_lifted, strict=True))
    print(f"{'median, fully lifted':<24}{medians}")
    for name, dataset in everyday().items():
        measure(binary, name, dataset)


if __name__ == "__main__":
    main()
