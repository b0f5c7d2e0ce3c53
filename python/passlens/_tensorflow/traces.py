"""Takes a concrete function to a GraphDef and back, without copying what it has captured.

A captured variable, table or large tensor becomes a node that only describes it. When the result is imported, each of
those nodes reads the live object again.
"""

from __future__ import annotations

import itertools
import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from .._command import Error, Options, as_list
from .stacks import add_stacks

# Captured tensors are written as constants, where passes can fold them, up to this many bytes in all.
CONSTANT_BYTES = 512 << 20
# TensorFlow knows each function under one name in the whole process, so an edited one needs a new name.
import_numbers = itertools.count()


class Trace:
    def __init__(self, concrete: Any, name: str | None = None, constant_bytes: int = CONSTANT_BYTES) -> None:
        graph = concrete.graph
        # The window shows the name of the file.
        self.file_name = re.sub(r"\W", "_", name or graph.name) + ".pb"
        self.graph_def = graph.as_graph_def()
        add_stacks(self.graph_def, graph)
        self.outputs: list[str] = [tensor.name for tensor in graph.outputs]
        self.side_effects = self.gather_side_effects(graph)

        # A function's inputs are its arguments, and then its captures.
        count = len(graph.inputs) - len(concrete.captured_inputs)
        self.arguments = {tensor.op.name: tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in graph.inputs[:count]}
        self.live: dict[str, Any] = {}
        self.variables: dict[str, Any] = {}
        self.nodes = {node.name: node for node in self.graph_def.node}
        variables = {id(variable.handle): variable for variable in concrete.variables}
        for placeholder, tensor in zip(graph.inputs[count:], concrete.captured_inputs, strict=True):
            node = self.nodes[placeholder.op.name]
            size = size_as_constant(tensor)
            if size is not None and size <= constant_bytes:
                constant_bytes -= size
                describe(node, "Const", dtype=tensor.dtype)
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(tensor.numpy()))
            else:
                self.describe_live(node, tensor, variables.get(id(tensor), owner_of(tensor)))

    def gather_side_effects(self, graph: Any) -> list[str]:
        """Adds a node that waits for them, and lists it. Were they fetched themselves, no pass could change them."""
        # TensorFlow lists reads too, to order them before a caller's writes. An unused one has no effect.
        waits = [f"^{op.name}" for op in graph.control_outputs if op.type != "ReadVariableOp"]
        if not waits:
            return []
        name = graph.unique_name("side_effects", mark_as_used=False)
        self.graph_def.node.add(name=name, op="NoOp", input=waits)
        return [name]

    def describe_live(self, node: Any, tensor: Any, owner: Any) -> None:
        self.live[node.name] = tensor
        if isinstance(owner, tf.Variable):
            self.variables[node.name] = owner
            describe(node, "VarHandleOp", dtype=owner.dtype)
            node.attr["shape"].shape.CopyFrom(owner.shape.as_proto())
            node.attr["shared_name"].s = node.name.encode()
        elif isinstance(owner, tf.lookup.StaticHashTable):
            describe(node, "HashTableV2", key_dtype=owner.key_dtype, value_dtype=owner.value_dtype)

    def write(self, folder: Path, options: Options, with_weights: bool) -> tuple[Path, Options]:
        file = folder / self.file_name
        file.write_bytes(self.graph_def.SerializeToString())
        options = {**options, "fetch": [*self.outputs, *self.side_effects, *as_list(options.get("fetch"))]}
        if with_weights and self.variables:
            # Without a saver, `freeze` looks each variable up under the name of its node.
            prefix, names = str(folder / "variables"), list(self.variables)
            values = [variable.read_value() for variable in self.variables.values()]
            tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), tensors=values)
            settings = options.get("set") or {}
            if isinstance(settings, dict):
                options["set"] = {"freeze.checkpoint": prefix, **settings}
            else:
                options["set"] = [f"freeze.checkpoint={prefix}", *as_list(settings)]
        return file, options

    def imported(self, graph_def: Any) -> Any:
        """A function from the flat arguments to the flat outputs, which runs `graph_def`. That is used up."""
        rename_functions(graph_def, f"_passlens{next(import_numbers)}")
        graph_def.ClearField("debug_info")
        given = {**self.arguments, **self.live}
        fed = [node for node in graph_def.node if node.name in given and node.op != "Const"]
        for node in fed:
            describe(node, "Placeholder", dtype=given[node.name].dtype)
        # `import_graph_def` redirects only data edges, and a placeholder that is waited for would have to be fed.
        waits = {f"^{node.name}" for node in fed}
        for node in graph_def.node:
            node.input[:] = [name for name in node.input if name not in waits]

        def call(*arguments: Any) -> list[Any]:
            tensors = {**dict(zip(self.arguments, arguments, strict=True)), **self.live}
            input_map = {f"{node.name}:0": tf.convert_to_tensor(tensors[node.name]) for node in fed}
            found = tf.graph_util.import_graph_def(graph_def, input_map, [*self.outputs, *self.side_effects] or None)
            found = found or []
            tf.compat.v1.get_default_graph().control_outputs.extend(found[len(self.outputs) :])
            return list(found[: len(self.outputs)])

        try:
            # Unlike `tf.function`, this adds no control edges to the ones that the graph has.
            return tf.compat.v1.wrap_function(call, list(self.arguments.values()))
        except (tf.errors.NotFoundError, ValueError) as error:
            raise Error(f"this TensorFlow cannot load the result: {str(error).splitlines()[0]}") from error


def owner_of(handle: Any) -> Any:
    """The variable or the table that a handle belongs to, if TensorFlow has noted one."""
    reference = getattr(handle, "_parent_trackable", None)
    return reference and reference()


def size_as_constant(tensor: Any) -> int | None:
    """`None` for a handle, a dataset or a tensor of another graph."""
    if tensor.dtype in (tf.resource, tf.variant) or tf.is_symbolic_tensor(tensor):
        return None
    if tensor.dtype == tf.string:
        return int(tf.reduce_sum(tf.cast(tf.strings.length(tensor), tf.int64) + 1))
    return int(tensor.shape.num_elements() * tensor.dtype.size)


def describe(node: Any, op: str, **dtypes: Any) -> None:
    """Turns a node into one of `op`, without inputs and with only these attributes."""
    node.op = op
    node.ClearField("input")
    node.ClearField("attr")
    for key, dtype in dtypes.items():
        node.attr[key].type = dtype.as_datatype_enum


def rename_functions(graph_def: Any, ending: str) -> None:
    library = graph_def.library
    names = {function.signature.name for function in library.function}
    for node in itertools.chain(graph_def.node, *(function.node_def for function in library.function)):
        if node.op in names:
            node.op += ending
        for value in node.attr.values():
            for function in [value.func, *value.list.func]:
                if function.name in names:
                    function.name += ending
    for function in library.function:
        function.signature.name += ending
    library.ClearField("gradient")
    library.ClearField("registered_gradients")
