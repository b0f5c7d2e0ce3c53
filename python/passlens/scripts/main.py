"""Gives a job to the `answer` of one script, and writes down the reply.

usage: main.py SCRIPT JOB.json REPLY.json
"""

import importlib
import json
import sys
from pathlib import Path

from protocol import Failure, Json


def reply(script: str, job: Json) -> Json:
    try:
        module = importlib.import_module(script)
    except ImportError as missing:
        return {"no_tensorflow": str(missing)}
    try:
        return {"answer": module.answer(job)}
    except Failure as failure:
        return {"failed": str(failure)}


if __name__ == "__main__":
    _, script_name, job_file, reply_file = sys.argv
    replied = reply(script_name, json.loads(Path(job_file).read_bytes()))
    Path(reply_file).write_text(json.dumps(replied), encoding="utf-8")
