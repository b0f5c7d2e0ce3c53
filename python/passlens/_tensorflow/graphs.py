"""A `tf.Graph`, which travels as a MetaGraph so that its variables and other collections come back."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tensorflow as tf

from .._command import Options
from .stacks import add_stacks


class Graph:
    name = "the graph"

    def __init__(self, graph: Any) -> None:
        self.graph = graph

    def write(self, folder: Path, options: Options, with_weights: bool) -> tuple[Path, Options]:
        with self.graph.as_default():
            meta_graph = tf.compat.v1.train.export_meta_graph()
        add_stacks(meta_graph.graph_def, self.graph)
        file = folder / "graph.meta"
        file.write_bytes(meta_graph.SerializeToString())
        return file, options

    def read(self, result: Path) -> Any:
        with tf.Graph().as_default() as graph:
            tf.compat.v1.train.import_meta_graph(tf.compat.v1.MetaGraphDef.FromString(result.read_bytes()))
        return graph
