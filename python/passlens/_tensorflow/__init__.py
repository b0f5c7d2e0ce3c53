"""The subjects that are TensorFlow's own objects. Only this folder imports TensorFlow."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .datasets import Pipeline
from .functions import Function, trace_layer
from .graphs import Graph


def callable_subject(x: Any, example_inputs: tuple[Any, ...]) -> Function | None:
    if isinstance(x, tf.types.experimental.ConcreteFunction):
        return Function(x)
    if hasattr(x, "get_concrete_function"):
        return Function(x.get_concrete_function(*example_inputs))
    if hasattr(x, "trainable_weights") and callable(x):
        return Function(trace_layer(x, example_inputs))
    return None


def graph_subject(x: Any) -> Graph | Pipeline | None:
    if isinstance(x, tf.Graph):
        return Graph(x)
    if isinstance(x, tf.data.Dataset):
        return Pipeline(x)
    return None
