"""The worker process. For each pickled job, it writes a line of JSON and then the Arrow tables that this lists."""

import json
import pickle
import sys
from dataclasses import replace

import polars as pl

from lessonlens.sandbox.lowering import execute


def serve() -> None:
    print("{}", flush=True)  # ready
    held: dict[int, pl.Series] = {}
    while True:
        try:
            job, columns, kept, new = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        held = {key: new[key] if key in new else held[key] for key in kept}
        job = replace(job, columns=[held[key] for key in columns])
        try:
            tables = {name: table.write_ipc_stream(None).getvalue() for name, table in execute(job).items()}
            reply: dict[str, object] = {"sizes": {name: len(table) for name, table in tables.items()}}
        except Exception as error:  # only the kind is reported, since a message could quote a lesson
            tables, reply = {}, {"sizes": {}, "error": type(error).__name__}
        sys.stdout.buffer.writelines([json.dumps(reply).encode(), b"\n", *tables.values()])
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
