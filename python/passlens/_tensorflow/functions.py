"""A function or a Keras model, which comes back as a concrete function with the same signature."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

import tensorflow as tf

from .._command import Options
from .traces import Trace


def trace_layer(layer: Any, example_inputs: tuple[Any, ...]) -> Any:
    """For inference. Without example inputs, a model is traced for those that it was built with."""
    if not example_inputs:
        example_inputs = (declared_inputs(layer),)

    def model(*inputs: Any) -> Any:
        return layer(*inputs, training=False)

    return tf.function(model).get_concrete_function(*example_inputs)


def declared_inputs(model: Any) -> Any:
    if not getattr(model, "inputs", None):
        raise TypeError(f"the model `{model.name}` declares no inputs, so pass an example input after it")
    # A Sequential has no `input` before it is called.
    inputs = getattr(model, "input", model.inputs[0])
    return tf.nest.map_structure(lambda each: tf.TensorSpec(each.shape, each.dtype), inputs)


class Function:
    name = "the function"

    def __init__(self, concrete: Any) -> None:
        self.concrete = concrete
        self.trace = Trace(concrete)

    def write(self, folder: Path, options: Options, with_weights: bool) -> tuple[Path, Options]:
        return self.trace.write(folder, options, with_weights)

    def read(self, result: Path) -> Any:
        flat_function = self.trace.imported(tf.compat.v1.GraphDef.FromString(result.read_bytes()))
        function_type = self.concrete.function_type
        parameters = function_type.parameters.values()
        signature = inspect.Signature([inspect.Parameter(each.name, each.kind) for each in parameters])

        def optimized(*args: Any, **kwargs: Any) -> Any:
            tensors = function_type.unpack_inputs(function_type.bind(*args, **kwargs))
            return function_type.pack_output(flat_function(*tensors))

        args, kwargs = self.concrete.structured_input_signature
        setattr(optimized, "__signature__", signature)  # noqa: B010
        function = tf.function(optimized, autograph=False).get_concrete_function(*args, **kwargs)
        # The original keeps its variables and its Python callbacks alive.
        function.original = (self.concrete, self.concrete.variables)
        return function
