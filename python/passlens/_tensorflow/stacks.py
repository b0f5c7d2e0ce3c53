"""Writes the Python stack of each node into a GraphDef, where the binary finds its source lines."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from tensorflow.python.eager import context

# This package traces the functions, so its frames are in every stack, and say nothing to the user.
OWN_FOLDER = Path(__file__).parents[1]


def add_stacks(graph_def: Any, graph: Any) -> None:
    """`graph_def` was made from `graph`."""
    info = graph_def.debug_info
    files: dict[str, int] = {}

    def add(key: str, frames: list[tuple[str, int, str]]) -> None:
        trace = info.traces[key]
        for file, line, function in frames:
            if not file.startswith(f"{OWN_FOLDER}{os.sep}"):
                trace.file_line_cols.add(file_index=files.setdefault(file, len(files)), line=line, func=function)

    info.Clear()
    for op in graph.get_operations():
        add(f"{op.name}@", [(frame.filename, frame.lineno, frame.name) for frame in op.traceback or []])
    for function in graph_def.library.function:
        name = function.signature.name
        if not context.executing_eagerly() or not context.context().has_function(name):
            continue
        own = context.context().get_graph_debug_info(name)
        for key, trace_id in own.name_to_trace_id.items():
            frames = [own.frames_by_id[frame_id] for frame_id in own.traces_by_id[trace_id].frame_id]
            add(f"{key.partition('@')[0]}@{name}", [(own.files[f.file_index], f.line, f.func) for f in frames])
    info.files.extend(files)
