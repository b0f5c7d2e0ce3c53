"""The whole `passlens optimize` process with its usual advice, against the same process without.

usage: python benches/advice.py MODEL...     ($PASSLENS defaults to target/dist/passlens)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY = os.environ.get("PASSLENS", str(Path(__file__).resolve().parents[1] / "target/dist/passlens"))
PASSES = ["layout", "inference,layout", "tensorrt", "inference,tensorrt", "inline,lower,xla"]
ROUNDS = 5


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


def ratio(model: str, passes: str, output: Path) -> float:
    command = [BINARY, "optimize", model, "-o", str(output), "--target", "gpu:7.0", "--passes", passes]
    rounds = [
        (seconds([*command, "--advice", "quick"]), seconds([*command, "--advice", "none"])) for _ in range(ROUNDS)
    ]
    with_advice, without = (min(column) for column in zip(*rounds, strict=True))
    return float(with_advice / without)


def main() -> None:
    print("| Model |", " | ".join(f"`{passes}`" for passes in PASSES), "|")
    # In memory, so that waiting for the disk does not hide the search.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        for model in sys.argv[1:]:
            cells = [f"{ratio(model, passes, Path(scratch) / 'out.pb'):.1f}×" for passes in PASSES]
            print(f"| {Path(model).stem} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
