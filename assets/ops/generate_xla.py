"""Writes what XLA auto-clustering knows about each op. usage: generate_xla.py OUT.json

Needs tensorflow==2.21.0 and a C++ compiler, but no GPU; tensorflow-cpu lacks the GPU's facts. They are asked of the
wheel's own registries, through a small library built against its headers.

"type_sets" names each distinct list of dtypes. "groups" has the words that `ops_to_cluster` accepts. In "ops":

  xla_cpu, xla_gpu              its XLA kernel, which takes a node if each attribute named holds only dtypes of that set
  constant_inputs               the input arguments whose value the compiler needs
  metadata                      it reads only the shapes of its inputs
  stateful                      its op definition says so (given only for ops with an XLA kernel)
  resource                      what it does (read, write, read-write) to what (variable, stack, tensor-array)
  refused                       auto-clustering leaves it out despite its kernel, under this remark code
  no_cpu_kernel, no_gpu_kernel  on that device it has an XLA kernel and no ordinary one
  cpu_host_memory, gpu_…        the arguments that its ordinary kernel pins to host memory; the first entry whose
                                "when" holds counts
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf
from tensorflow.core.framework.kernel_def_pb2 import KernelDef
from tensorflow.python.framework import kernels, op_def_registry

PROBE = r"""
#include "tensorflow/compiler/jit/mark_for_compilation_pass.h"
#include "tensorflow/compiler/tf2xla/resource_operation_table.h"
#include "tensorflow/compiler/tf2xla/xla_op_registry.h"
using namespace tensorflow;

extern "C" const char* facts() {
  static std::string lines;
  XlaOpRegistry::RegisterCompilationKernels();
  for (const auto& op : XlaOpRegistry::GetAllRegisteredOps()) {
    for (const auto& input : *XlaOpRegistry::CompileTimeConstantInputArgNames(op))
      lines += "constant " + op + " " + input + "\n";
    if (XlaOpRegistry::IsMetadataOp(op)) lines += "metadata " + op + "\n";
  }
  for (auto op : resource_op_table_internal::GetKnownResourceOps()) {
    const auto* info = GetResourceOpInfoForOp(op);
    lines += "resource " + std::string(op) + " " + std::to_string(int(info->kind())) + " " +
             std::to_string(int(info->resource_kind())) + "\n";
  }
  for (const auto& [group, ops] : *GetAllowlistTable())
    for (const auto& op : ops) lines += "group " + op + " " + group + "\n";
  return lines.c_str();
}
"""
ACCESS = ("read", "write", "read-write")
RESOURCES = ("variable", "stack", "tensor-array")

# No registry holds these. tests/tensorflow/test_xla.py holds most of them against TensorFlow.
REFUSED = {
    "stateful-random": "RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal RandomShuffle Multinomial",
    "has-effect": "Assert CheckNumerics ControlTrigger CollectiveReduceV2",
    "slow-op": "SelfAdjointEigV2 Svd Qr MatrixInverse MatrixSolve ResizeBilinearGrad NonMaxSuppressionV3"
    " NonMaxSuppressionV4",
    "not-supported": "Unique SymbolicGradient",
}


def probe() -> list[list[str]]:
    """The words of each line that PROBE writes. Calling it also registers the XLA kernels in this process."""
    wheel = Path(tf.sysconfig.get_lib())
    with tempfile.TemporaryDirectory() as scratch:
        source, library = Path(scratch, "probe.cc"), Path(scratch, "probe.so")
        source.write_text(PROBE)
        linked = [wheel / "libtensorflow_cc.so.2", wheel / "libtensorflow_framework.so.2"]
        subprocess.run(
            [
                "c++",
                "-shared",
                "-fPIC",
                "-w",
                "-DNDEBUG",
                *tf.sysconfig.get_compile_flags(),
                source,
                *linked,
                "-o",
                library,
            ],
            check=True,
        )
        facts = ctypes.CDLL(str(library)).facts
    facts.restype = ctypes.c_char_p
    return sorted(line.split() for line in facts().decode().splitlines())


def constraints(kernel: KernelDef) -> dict[str, tuple[str, ...]]:
    return {
        each.name: tuple(sorted({tf.as_dtype(dtype).name for dtype in each.allowed_values.list.type}))
        for each in kernel.constraint
    }


def with_fallbacks(own: list[KernelDef], defaults: list[KernelDef]) -> list[KernelDef]:
    """A device's kernels of one op, and those of the device DEFAULT for the dtypes that they leave."""

    def covers(kernel: KernelDef, default: KernelDef) -> bool:
        return all(set(constraints(default).get(attr, ())) <= set(types) for attr, types in constraints(kernel).items())

    return own + [default for default in defaults if not any(covers(kernel, default) for kernel in own)]


def host_memory(ordinary: list[KernelDef]) -> list[dict[str, Any]]:
    """The kernels of one op and device, grouped by what they pin. "when" tells the groups apart."""
    groups: dict[tuple[str, ...], dict[str, set[str]]] = {}
    for kernel in ordinary:
        dtypes = groups.setdefault(tuple(sorted(set(kernel.host_memory_arg))), {})
        for attr, types in constraints(kernel).items():
            dtypes.setdefault(attr, set()).update(types)
    entries: list[dict[str, Any]] = []
    for args, dtypes in sorted(groups.items(), key=lambda group: (-len(group[0]), group[0])):
        when = {
            attr: sorted(types)
            for attr, types in dtypes.items()
            if any(other.get(attr) != types for other in groups.values())
        }
        if args:
            entries.append({"args": args, "when": when} if when else {"args": args})
    return entries


def collect() -> dict[str, Any]:
    ops: dict[str, dict[str, Any]] = defaultdict(dict)
    groups: dict[str, set[str]] = defaultdict(set)
    for fact, op, *words in probe():
        if fact == "constant":
            ops[op].setdefault("constant_inputs", []).append(words[0])
        elif fact == "metadata":
            ops[op]["metadata"] = True
        elif fact == "resource":
            ops[op]["resource"] = [ACCESS[int(words[0])], RESOURCES[int(words[1])]]
        else:
            groups[words[0]].add(op)

    registered: dict[tuple[str, str], list[KernelDef]] = defaultdict(list)
    for kernel in kernels.get_all_registered_kernels().kernel:
        if not kernel.label:
            registered[kernel.device_type, kernel.op].append(kernel)
    compiled = [
        kernel
        for (device, _), some in registered.items()
        if device in ("XLA_CPU_JIT", "XLA_GPU_JIT")
        for kernel in some
    ]
    type_sets = sorted(
        {types for kernel in compiled for types in constraints(kernel).values()}, key=lambda types: (-len(types), types)
    )
    names = {types: f"set{number}" for number, types in enumerate(type_sets)}
    for op in sorted({op for _, op in registered}):
        for device in ("cpu", "gpu"):
            ordinary = with_fallbacks(registered[device.upper(), op], registered["DEFAULT", op])
            if pinned := host_memory(ordinary):
                ops[op][f"{device}_host_memory"] = pinned
            if xla := registered[f"XLA_{device.upper()}_JIT", op]:
                (kernel,) = xla
                ops[op][f"xla_{device}"] = {attr: names[types] for attr, types in constraints(kernel).items()}
                if not ordinary:
                    ops[op][f"no_{device}_kernel"] = True
                if op_def_registry.get(op).is_stateful:
                    ops[op]["stateful"] = True
    for code, refused in REFUSED.items():
        for op in refused.split():
            ops[op]["refused"] = code
    return {
        "type_sets": {name: list(types) for types, name in names.items()},
        "groups": {group: sorted(members) for group, members in sorted(groups.items())},
        "ops": dict(sorted(ops.items())),
    }


def main(out: Path) -> None:
    """One line an entry, so that grep shows an op whole."""
    tables = [
        f'"{table}": {{\n'
        + ",\n".join(f' "{key}": {json.dumps(value, sort_keys=True)}' for key, value in entries.items())
        + "\n}"
        for table, entries in collect().items()
    ]
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(f'{{"tensorflow": "{tf.__version__}",\n' + ",\n".join(tables) + "}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
