"""The time and the memory that a large profile takes, beside reading the same file with `cat`.

usage: python benches/large_profile.py [MEGABYTES]     ($PASSLENS defaults to target/dist/passlens)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from growth import PASSLENS

NODES = 2_000
THREADS = 8


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def message(field: int, content: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(content)) + content


def write_profile(path: Path, size: int) -> int:
    """Every event is an op, and as short as one can be, which is the hardest case. Returns their number."""
    line = bytearray()
    events = 0
    while len(line) * THREADS < size:
        line += message(4, number(1, events % NODES + 1) + number(2, events * 2_000_000) + number(3, 1_000_000))
        events += 1
    names = [number(1, n + 1) + message(2, message(2, f"n{n}:Neg".encode())) for n in range(NODES)]
    plane = message(2, b"/host:CPU") + message(3, bytes(line)) * THREADS + b"".join(message(4, n) for n in names)
    path.write_bytes(message(1, plane))
    return events * THREADS


def measure(command: list[str]) -> tuple[float, int]:
    """The seconds, and the peak of memory in bytes."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.perf_counter() - start, 1024 * int(done.stderr.split()[-1])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        graph, profile = Path(scratch, "graph.pbtxt"), Path(scratch, "host.xplane.pb")
        nodes = [f'node {{ name: "n{n}" op: "Neg" input: "n{n - 1}" }}' for n in range(1, NODES)]
        graph.write_text("\n".join(['node { name: "n0" op: "Placeholder" }', *nodes]))
        events = write_profile(profile, 1_000_000 * int(sys.argv[1] if sys.argv[1:] else 200))
        size = os.path.getsize(profile)
        reading, _ = measure(["cat", str(profile)])
        seconds, peak = measure([PASSLENS, "info", str(graph), "--profile", str(profile)])
    print(f"{size / 1e6:.0f} MB, {events:,} events: {seconds:.1f} s, {seconds / reading:.0f}× as long as cat")
    print(f"peak memory: {peak / 1e6:.0f} MB, {peak / size:.2f}× the file")


if __name__ == "__main__":
    main()
