"""Loads a .keras or .h5 file in Keras's safe mode, and writes it as a SavedModel."""

from __future__ import annotations

import json
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

import h5py
import keras
from protocol import Failure, Json

# Before this version, a file could run code in spite of the safe mode.
OLDEST_SAFE_KERAS = (3, 11, 3)
INSTEAD = "If you trust the file, load it yourself, write a SavedModel with `model.export(folder)`, and open that"


def stored_config(path: Path) -> Any:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read("config.json"))
    with h5py.File(path, "r") as file:
        if "model_config" not in file.attrs:
            raise Failure("it holds only weights, and no model")
        return json.loads(file.attrs["model_config"])


def layer_with_code(config: Any) -> str | None:
    """The class and the name of the first layer whose config holds Python's bytecode."""
    waiting = [(config, "model")]
    while waiting:
        value, layer = waiting.pop()
        if isinstance(value, dict):
            types = (value.get("function_type"), value.get("output_shape_type"))
            if value.get("class_name") == "__lambda__" or "lambda" in types:
                return layer
            if "class_name" in value and isinstance(value.get("config"), dict) and "name" in value["config"]:
                layer = f"{value['class_name']} layer `{value['config']['name']}`"
            waiting.extend((inner, layer) for inner in reversed(value.values()))
        elif isinstance(value, list):
            waiting.extend((inner, layer) for inner in reversed(value))
    return None


def with_usual_ending(path: Path, scratch: Path) -> Path:
    """Keras goes by the ending alone."""
    ending = ".keras" if zipfile.is_zipfile(path) else ".h5"
    return path if path.suffix == ending else Path(shutil.copyfile(path, scratch / f"model{ending}"))


def innermost_cause(error: BaseException) -> str:
    """Keras wraps an error once for each layer around it, and quotes the whole config each time."""
    message = str(error).rpartition("Exception encountered: ")[2]
    return re.split(r"\n|Full object config", message.strip())[0][:400].strip(" .") or type(error).__name__


def answer(job: Json) -> Json:
    version = tuple(int(number) for number in re.findall(r"\d+", keras.__version__)[:3])
    if version < OLDEST_SAFE_KERAS:
        oldest = ".".join(map(str, OLDEST_SAFE_KERAS))
        raise Failure(
            f"the safe mode of Keras {keras.__version__} has holes; install Keras {oldest} or later. {INSTEAD}"
        )
    path = Path(job["file"])
    try:
        if layer := layer_with_code(stored_config(path)):
            raise Failure(f"its {layer} holds Python code, which passlens never runs. {INSTEAD}")
        model = keras.saving.load_model(with_usual_ending(path, Path(job["scratch"])), compile=False, safe_mode=True)
        model.export(job["folder"], verbose=False)
    except Failure:
        raise
    except Exception as error:  # Keras, h5py and zipfile raise many kinds
        raise Failure(f"Keras cannot load it: {innermost_cause(error)}. {INSTEAD}") from error
    return {}
