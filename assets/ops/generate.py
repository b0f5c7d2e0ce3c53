"""Writes the op registry from the installed TensorFlow. usage: generate.py OUT.pb"""

import sys
from pathlib import Path

from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

# Ops that 2.21 does not register: one that Grappler still has a layout rule for, TF-TRT's, and the nGraph bridge's.
UNREGISTERED = """
op {
  name: "TRTEngineOp"
  input_arg { name: "in_tensor" type_list_attr: "InT" }
  output_arg { name: "out_tensor" type_list_attr: "OutT" }
}
op {
  name: "NGraphEncapsulate"
  input_arg { name: "args" type_list_attr: "Targuments" }
  output_arg { name: "results" type_list_attr: "Tresults" }
  is_stateful: true
}
op {
  name: "NGraphVariable"
  output_arg { name: "ref" type_attr: "dtype" is_ref: true }
  is_stateful: true
}
op {
  name: "FusedConv2DBiasActivation"
  input_arg { name: "conv_input" type_attr: "T" }
  input_arg { name: "filter" type_attr: "T" }
  input_arg { name: "bias" type_attr: "Tbias" }
  input_arg { name: "side_input" type_attr: "T" }
  input_arg { name: "conv_input_scale" type: DT_FLOAT }
  input_arg { name: "side_input_scale" type: DT_FLOAT }
  output_arg { name: "output" type_attr: "T" }
  attr { name: "T" type: "type" }
  attr { name: "Tbias" type: "type" }
  attr { name: "data_format" type: "string" default_value { s: "NHWC" } }
  attr { name: "filter_format" type: "string" default_value { s: "HWIO" } }
}
"""


def signature(op: op_def_pb2.OpDef) -> op_def_pb2.OpDef:
    """The op without its prose. Plugins are given all the rest."""
    bare = op_def_pb2.OpDef()
    bare.CopyFrom(op)
    bare.ClearField("summary")
    for part in (bare, *bare.input_arg, *bare.output_arg, *bare.attr):
        part.ClearField("description")
    return bare


def registry() -> bytes:
    """Every registered op, the internal ones included, sorted by name."""
    ops = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    text_format.Merge(UNREGISTERED, ops)
    ordered = sorted(map(signature, ops.op), key=lambda op: op.name)
    return bytes(op_def_pb2.OpList(op=ordered).SerializeToString(deterministic=True))


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(registry())
