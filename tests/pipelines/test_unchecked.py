"""Pipelines that lean on what TensorFlow does not check or define: a set_shape, and a cast out of range."""

import numpy as np
import pytest
from pipelines import assert_same_batches, tf, vectorize

Dataset = tf.data.Dataset
WILD = np.append(np.linspace(-70_000, 70_000, 506, dtype="f"), [-1, 300, 5e9, np.inf, -np.inf, np.nan]).astype("f")


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"])
def test_a_cast_out_of_range_gives_what_it_gave(dtype):
    dataset = Dataset.from_tensor_slices(WILD.reshape(-1, 2)).map(lambda x: tf.cast(x, dtype)).batch(64)
    result = vectorize(dataset)
    assert result.per_element() == ([] if dtype in ("int32", "int64") else ["Cast"])
    assert_same_batches(result.dataset, dataset)


@pytest.mark.parametrize(
    ("clip", "per_element"),
    [
        (lambda x: tf.saturate_cast(x, tf.uint8), []),
        (lambda x: tf.cast(tf.round(tf.clip_by_value(x, 0, 255)), tf.uint8), []),
        (lambda x: tf.cast(tf.clip_by_value(x, -1, 255), tf.uint8), ["Cast"]),
    ],
)
def test_a_cast_that_is_clipped_into_range_is_lifted(clip, per_element):
    dataset = Dataset.from_tensor_slices(WILD.reshape(-1, 2)).map(clip).batch(64)
    result = vectorize(dataset)
    assert result.per_element() == per_element
    assert_same_batches(result.dataset, dataset)


def claim(x):
    x.set_shape([3])
    return x


def uneven():
    return Dataset.range(16).map(lambda i: tf.cast(tf.range(i % 3 + 1), tf.float32))


def all_of_four():
    return Dataset.range(16).map(lambda i: tf.cast(tf.range(i, i + 4), tf.float32))


UNTRUE = {
    "in the map before": lambda: uneven().map(claim),
    "past other datasets": lambda: uneven().map(claim).shuffle(1, seed=1).map(tf.abs).take(9),
    "zipped": lambda: Dataset.zip(all_of_four(), uneven().map(claim)).map(lambda _, x: x).skip(1),
    "in a flat_map": lambda: Dataset.range(2).flat_map(lambda _: uneven().map(claim)),
    "alike, and of another size": lambda: all_of_four().map(claim),
}


@pytest.mark.parametrize("case", UNTRUE)
def test_an_untrue_shape_gives_what_it_gave(case):
    dataset = UNTRUE[case]().map(lambda x: tf.reduce_sum(x) / tf.cast(tf.raw_ops.Size(input=x), "float32"))
    result = vectorize(dataset.batch(4))
    assert_same_batches(result.dataset, dataset.batch(4))
    assert any("nothing checks the shape" in remark["message"] for remark in result.report["remarks"])


def test_an_untrue_result_that_is_alike_throughout_gives_what_it_gave():
    dataset = Dataset.range(16).map(lambda i: claim(tf.cast(tf.range(i, i + 4), tf.float32)) * 2).batch(4)
    dataset = dataset.map(tf.reduce_sum)  # An iterator checks the shapes that reach it.
    assert_same_batches(vectorize(dataset).dataset, dataset)


CHECKED = {
    "ensure_shape": lambda: all_of_four().map(lambda x: tf.ensure_shape(x, [4])).shuffle(1, seed=1),
    "cured on the way": lambda: uneven().map(claim).map(tf.reduce_sum).skip(1),
    "interleaved": lambda: Dataset.range(4).interleave(lambda i: Dataset.range(i).map(lambda j: tf.cast(j, "float32"))),
}


@pytest.mark.parametrize("case", CHECKED)
def test_a_shape_that_is_sure_still_swaps(case):
    dataset = CHECKED[case]().map(tf.sqrt).batch(4)
    result = vectorize(dataset)
    assert "swapped" in result.codes("applied")
    assert_same_batches(result.dataset, dataset)
