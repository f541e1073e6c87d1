"""The worker process: pickled jobs in, a line of JSON out for each."""

import json
import pickle
import sys
from dataclasses import asdict

from lessonlens.sandbox.lowering import execute


def serve() -> None:
    print("{}", flush=True)  # ready
    while True:
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            reply = asdict(execute(job))
        except Exception as error:  # only the kind is reported, since a message could quote a lesson
            reply = {"error": type(error).__name__}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
