"""Runs one model as TensorFlow would for its user, with Grappler on: to time its ops, or to dump its graphs."""

import os
import time
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from protocol import Json
from runner import Runner, feeds_of, median_seconds

WARM_UP_RUNS = 3
# A slow model gets fewer traced runs than are asked for, but never fewer than this.
FEWEST_RUNS = 3
PATIENCE_SECONDS = 30


def answer(job: Json) -> Json:
    tf.disable_eager_execution()
    model, fetches = job["model"], job["model"]["fetches"]
    (side,) = model["sides"]
    feeds, _ = feeds_of(model, np.random.default_rng(model["seed"]))
    runner = Runner(side, side["graph"], optimizes=True)
    if job["dumps"]:
        # Until now TensorFlow has only restored the variables, which is no part of the run.
        os.environ["TF_DUMP_GRAPH_PREFIX"] = job["dumps"]
        runner.run(fetches, feeds)
        return {"traces": [], "seconds": 0, "version": tf.__version__}

    for _ in range(WARM_UP_RUNS):
        runner.run(fetches, feeds)
    seconds = median_seconds(lambda: runner.session.run(fetches, runner.feeds))
    has_gpu = bool(tf.config.list_physical_devices("GPU"))
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE if has_gpu else tf.RunOptions.SOFTWARE_TRACE)
    traces: list[str] = []
    deadline = time.monotonic() + PATIENCE_SECONDS
    while len(traces) < job["runs"] and (len(traces) < FEWEST_RUNS or time.monotonic() < deadline):
        metadata = tf.RunMetadata()
        runner.run(fetches, feeds, options=options, run_metadata=metadata)
        trace = Path(job["scratch"], f"trace-{len(traces)}.pb")
        trace.write_bytes(metadata.SerializeToString())
        traces.append(str(trace))
    return {"traces": traces, "seconds": seconds, "version": tf.__version__}
