"""A debugger for TensorFlow graph optimizers: what changed, why, and why not here.

Each function takes a path, a GraphDef, a `tf.Graph`, a `tf.function`, a concrete function, a Keras model or a dataset.
Options have the names of the command line's, as in `passes="inline,lower,xla"`, `target="cpu"` or `no_place=True`.
"""

from ._api import explain, optimize, plugin_library, show, vectorize
from ._command import Error
from ._report import Cluster, Remark, Report
from ._window import Walk

__all__ = [
    "Cluster",
    "Error",
    "Remark",
    "Report",
    "Walk",
    "explain",
    "optimize",
    "plugin_library",
    "show",
    "vectorize",
]
