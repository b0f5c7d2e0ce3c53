"""Pipelines as people write them: other datasets between the map and the batch, checks, tables and random numbers."""

import keras
import numpy as np
import pytest
from pipelines import OPS_WITH_STATE, assert_same_batches, chain, graph_of, only_refusal, tf, vectorize

Dataset = tf.data.Dataset
ROWS = np.random.default_rng(0).random((301, 3), "f")
GAIN = tf.Variable([1.0, 2.0, 3.0])
COUNT = tf.Variable(0.0)
EMBEDDING = tf.Variable(ROWS[:5])
TABLE = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["0", "1"], [3, 4]), 0)
FORCE = ("--set", "vectorize.force=true")
OWN = "BatchV2 Map Unbatch"


def rows():
    return Dataset.from_tensor_slices(ROWS)


def squash(x):
    return tf.tanh(x * 2 + 1)


def pair(x):
    return tf.cast(x[0] * 100, tf.int32), x[1:] * 2


def checked(x):
    tf.debugging.assert_less(x, 2.0, message="too large")
    return squash(x)


def seeded(x):
    x += tf.random.uniform([3], seed=1) * tf.random.normal([], seed=2)
    for _ in range(7):
        x = squash(x)
    return x


def deterministic():
    options = tf.data.Options()
    options.deterministic = True
    return options


REARRANGED = {
    "shuffle": (lambda d: d.map(pair).shuffle(50, 1).repeat(2).batch(8), "ShuffleV3 Repeat BatchV2 Map"),
    "picks": (lambda d: d.map(pair).skip(3).shard(2, 1).take(99).batch(8), "Skip Shard Take BatchV2 Map"),
    "prefetch among them": (
        lambda d: d.map(pair).take(99).prefetch(4).with_options(deterministic()).batch(8),
        "Take Options BatchV2 Map Prefetch",
    ),
    "two maps": (lambda d: d.map(squash).skip(1).map(pair).take(99).batch(8), "Skip Take BatchV2 Map Map"),
    "cache": (lambda d: d.map(pair).cache().repeat(2).batch(8), f"{OWN} CacheV2 Repeat BatchV2"),
    "two maps above a cache": (
        lambda d: d.map(squash).skip(1).map(pair).cache().batch(8),
        "Skip BatchV2 Map Map Unbatch CacheV2 BatchV2",
    ),
    "filter": (
        lambda d: d.map(squash).filter(lambda x: x[0] > 0.9).map(pair).batch(8),
        f"{OWN} Filter BatchV2 Map",
    ),
    "padded": (lambda d: d.map(squash).padded_batch(8, [5]), f"{OWN} PaddedBatchV2"),
    "a shuffle of smaller results": (
        lambda d: d.map(lambda x: tf.tile(x, [99])).map(lambda x: x[0]).shuffle(9, 1).batch(8),
        "BatchV2 Map Map Unbatch ShuffleV3 BatchV2",
    ),
    "checks and a shard": (lambda d: d.map(checked).shard(2, 0).batch(8), f"{OWN} Shard BatchV2"),
    "checks and a remainder": (lambda d: d.map(checked).batch(8, True), f"{OWN} BatchV2"),
    "zip": (lambda d: Dataset.zip(d.map(pair), Dataset.range(290), d.map(squash)).batch(8), "Zip BatchV2 Map Map"),
    "zip of zips": (
        lambda d: Dataset.zip(d, Dataset.zip(d.map(squash).prefetch(1), d.map(pair).skip(2)).shuffle(9, 1)).batch(8),
        "Zip BatchV2 Map Map Prefetch",
    ),
    "concatenate": (lambda d: d.map(squash).concatenate(d.map(tf.exp)).batch(8), f"{OWN} Concatenate BatchV2"),
    "interleave": (
        lambda d: Dataset.range(3).interleave(lambda i: d.skip(i).map(pair), 2, 3).batch(8),
        "Interleave BatchV2",
    ),
    "a batch in a flat_map": (lambda d: d.window(20).flat_map(lambda w: w.map(pair).batch(8)), "Window FlatMap"),
    "seeded": (lambda d: d.map(seeded).shuffle(9, 1).repeat(2).batch(8), "Map ShuffleV3 Repeat BatchV2 Map"),
    "seeded below a map, in a zip": (
        lambda d: Dataset.zip(d.map(squash).map(seeded), d).batch(8),
        f"{OWN} Map Zip BatchV2 Map",
    ),
}


@pytest.mark.parametrize("case", REARRANGED)
def test_the_batches_stay_the_same_and_every_map_is_lifted(case):
    build, wanted = REARRANGED[case]
    dataset = build(rows())
    result = vectorize(dataset)
    assert (chain(result.graph), result.per_element()) == (wanted, [])
    assert "swapped" in result.codes("applied") and set(result.codes()) <= {"no-map"}
    # The graph shares a shuffle's seed generator with its dataset, so the comparison needs a new one.
    assert_same_batches(result.dataset, build(rows()))


def test_every_step_gives_the_same_batches():
    dataset = Dataset.zip(rows().take(40).map(checked).cache(), rows().map(pair).skip(1)).batch(8)
    graph = graph_of(dataset)
    for step in range(max(remark["rewrite"] or 0 for remark in vectorize(dataset, graph=graph).report["remarks"]) + 1):
        assert_same_batches(vectorize(dataset, "--stop-after", step, graph=graph).dataset, dataset)


NORMALIZATION = keras.layers.Normalization()
NORMALIZATION.adapt(ROWS)
WORDS = keras.layers.StringLookup(vocabulary=["1", "2"])


def digit(x):
    return tf.cast(x[0] * 4, tf.int64)


READING = {
    "assert": checked,
    "numerics": lambda x: tf.debugging.check_numerics(x, "not finite") * 2,
    "table": lambda x: TABLE.lookup(tf.as_string(digit(x))) * 2,
    "variable": lambda x: x[:, None] * GAIN + GAIN,
    "embedding": lambda x: tf.gather(EMBEDDING, digit(x)) * x,
    "keras": lambda x: (keras.layers.Rescaling(2.0)(NORMALIZATION(x)), WORDS(tf.as_string(digit(x)))),
    "tf.image": lambda x: tf.image.resize_with_crop_or_pad(tf.image.flip_left_right(x[:, None, None] * x), 2, 2),
}
DRAWING = {
    "uniform": lambda x: tf.random.uniform([2]),
    "normal": lambda x: x * 0 + tf.random.normal([]),
    "truncated": lambda x: tf.random.truncated_normal(tf.shape(x)),
    "integer": lambda x: tf.random.uniform([], 0, 2**40, tf.int64),
    "without a rule": lambda x: tf.random.gamma([], 2.0) * 2,
    "in a branch": lambda x: tf.cond(GAIN[0] > 0, lambda: tf.random.uniform([]), lambda: 0.0),
}


@pytest.mark.parametrize("case", READING)
def test_checks_and_reads_are_lifted(case):
    dataset = rows().map(READING[case]).batch(8)
    result = vectorize(dataset)
    assert ("swapped" in result.codes("applied"), result.per_element()) == (True, []), result.report["remarks"]
    assert_same_batches(result.dataset, dataset)


@pytest.mark.parametrize("case", DRAWING)
def test_each_element_gets_its_own_unseeded_draw(case):
    dataset = rows().map(DRAWING[case]).batch(8)
    result = vectorize(dataset)
    assert "swapped" in result.codes("applied")
    assert bool(result.per_element()) == (case in ("without a rule", "in a branch"))
    batches = list(result.dataset.as_numpy_iterator())
    assert [batch.shape for batch in batches] == [batch.shape for batch in dataset]
    assert len(np.unique(np.concatenate(batches), axis=0)) > 0.98 * len(ROWS)


def test_the_cases_have_every_op_with_state_and_a_rule():
    graphs = [graph_of(rows().map(function)) for function in [*READING.values(), *DRAWING.values()]]
    assert set(OPS_WITH_STATE) <= {node.op for each in graphs for f in each.library.function for node in f.node_def}


@pytest.mark.parametrize("below", [lambda d: d.batch(8), lambda d: d.batch(8, True), lambda d: d.skip(400).batch(8)])
@pytest.mark.parametrize("step", ["vectorize/swap", "vectorize"])
def test_a_bad_element_raises_with_its_own_values(below, step):
    bad = Dataset.from_tensor_slices(np.concatenate([ROWS, [[7, 8, 9]]], dtype="f"))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)too large.*\[7 8 9\]"):
        list(vectorize(below(bad.map(checked)), "--stop-after", step).dataset)


def test_a_branch_that_does_more_than_assert_stays_a_branch():
    def function(x):
        return tf.cond(x[0] < 2, lambda: x, lambda: checked(x + 5))

    dataset = rows().map(function).batch(8)
    result = vectorize(dataset)
    assert "If" in result.per_element()
    assert_same_batches(result.dataset, dataset)


def decode(png):
    return tf.image.resize(tf.io.decode_png(png, 3), [4, 4]) / 255


LEFT_ALONE = {
    "large": (lambda d: d.map(lambda x: tf.tile(x, [30_000]) * 2).batch(8), "no-gain", "tensors of"),
    "batches of one": (lambda d: d.map(squash).batch(1), "no-gain", "only 1 element"),
    "decoder": (lambda d: Dataset.from_tensors(b"").map(decode).batch(8), "no-gain", "DecodePng"),
    "little but seeded draws": (
        lambda d: d.map(lambda x: x + tf.random.uniform([], seed=1)).batch(8),
        "no-gain",
        "seeded",
    ),
    "short inner pipelines": (
        lambda d: d.flat_map(lambda x: Dataset.from_tensor_slices(x).map(tf.exp)).batch(8),
        "no-gain",
        "too short",
    ),
    "seeded above a cache": (lambda d: d.map(seeded).cache().batch(8), "op-between", "ahead of time"),
    "checks above a take": (lambda d: d.map(checked).cache().take(9).batch(8), "op-between", "never asks"),
    "errors ignored outside": (
        lambda d: Dataset.range(2).flat_map(lambda _: d.map(checked).batch(8)).ignore_errors(),
        "errors-ignored",
        "IgnoreErrors",
    ),
    "a variable that the pipeline writes": (
        lambda d: d.map(lambda x: x * COUNT).batch(8).map(lambda x: COUNT.assign_add(x[0, 0])),
        "stateful-function",
        "may write the same one",
    ),
}


@pytest.mark.parametrize("case", LEFT_ALONE)
def test_what_is_left_alone_says_why_and_what_to_write(case):
    build, code, cause = LEFT_ALONE[case]
    dataset = build(rows())
    remark = only_refusal(dataset, code)
    assert cause in remark["message"] and remark["hint"]
    assert ("swapped" in vectorize(dataset, *FORCE).codes("applied")) == (code == "no-gain")
