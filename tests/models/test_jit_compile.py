"""The verdict of `info --xla` beside that of jit_compile=True."""

import json
import os
import subprocess

import pytest
import tensorflow as tf

ONE = 1.0


def dawsn(x):
    return tf.raw_ops.Dawsn(x=x)


def called(function):
    return tf.function(function, autograph=False)


def leaves_unused(x):
    dawsn(x)
    return x + 1


def leaves_a_call_unused(x):
    called(dawsn)(x)
    return x + 1


def prints(x):
    tf.print(x)
    return x


def in_loop(body):
    return lambda x: tf.while_loop(lambda i, _: i < 3, lambda i, y: [i + 1, body(y)], [0, x])[1]


def in_branch(branch):
    return lambda x: tf.cond(x[0, 0] > 0, lambda: x, lambda: branch(x))


def through_a_list(x):
    return tf.TensorArray(tf.float32, 4).unstack(x).stack()


# Each function, and the ops that are refused in it.
CASES = {
    "avoided by auto-clustering only": (lambda x: tf.linalg.inv(x + tf.random.uniform([4, 4])), []),
    "a list": (through_a_list, []),
    "several": (lambda x: dawsn(x) + tf.strings.to_number(tf.as_string(x)), ["AsString", "Dawsn", "StringToNumber"]),
    "a dtype": (lambda x: tf.cumsum(tf.cast(x, tf.int8)), ["Cumsum"]),
    "in a call in a loop": (in_loop(called(dawsn)), ["Dawsn"]),
    "in a branch": (in_branch(dawsn), ["Dawsn"]),
    "unused": (leaves_unused, ["Dawsn"]),
    "unused in a call": (lambda x: called(leaves_unused)(x), []),
    "unused in a branch": (in_branch(leaves_unused), ["Dawsn"]),
    "in an unused call": (leaves_a_call_unused, []),
    "of a constant": (lambda x: x + dawsn(tf.constant(ONE)), []),
    "of a constant argument": (lambda x: called(lambda a, b: a + dawsn(b))(x, tf.constant(ONE)), []),
    "of a constant in a branch": (in_branch(lambda x: x + dawsn(tf.constant(ONE))), []),
    "of a known shape": (lambda x: x + dawsn(tf.cast(tf.raw_ops.Shape(input=x)[0], tf.float32)), []),
    "a string result": (lambda x: (x, tf.constant("text")), ["_Retval"]),
    "a string for a call": (lambda x: called(lambda a, _: a)(x, tf.constant("text")), []),
    "a print": (prints, ["PrintV2", "StringFormat"]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_is_tensorflows(name, tmp_path):
    function, refused = CASES[name]
    try:
        tf.function(function, jit_compile=True, autograph=False)(tf.eye(4) + 1)
        compiles = True
    except tf.errors.InvalidArgumentError:
        compiles = False

    tf.saved_model.save(
        tf.Module(), str(tmp_path), called(function).get_concrete_function(tf.TensorSpec([4, 4], name="x"))
    )
    command = [os.environ.get("PASSLENS", "target/debug/passlens"), "info", tmp_path, "--xla", "--json"]
    verdict = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["xla"]
    assert verdict["compiles"] == compiles
    assert sorted(node["op"] for node in verdict["refused"]) == refused
