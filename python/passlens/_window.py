"""The two ways to show a walk: in the window, or as a web page."""

from __future__ import annotations

import html
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ._command import Options, arguments, binary

FRAME_HEIGHT = 720

# The window may outlive the program, and reads its files while it is open. So a process of its own removes them.
WATCHER = "import shutil, subprocess, sys; subprocess.run(sys.argv[2:]); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@dataclass(frozen=True, repr=False)
class Walk:
    """A web page that steps through the passes. A notebook shows it inline."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        """In a frame, the page's styles, keys and scripts stay apart from the notebook's."""
        style = f"width: 100%; height: {FRAME_HEIGHT}px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return "<passlens walk: .save('walk.html') writes it for a browser>"


def can_open_window() -> bool:
    is_notebook = "ipykernel" in sys.modules or "marimo" in sys.modules
    has_display = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(has_display) and not is_notebook


def open_window(file: Path, options: Options, scratch: Path) -> None:
    """Returns at once. `scratch` is removed when the window closes."""
    window = [str(binary()), *arguments(options), "--", str(file)]
    command = [sys.executable, "-I", "-c", WATCHER, str(scratch), *window]
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True)
