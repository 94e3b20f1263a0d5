"""Calls a Python file's run(input). The input comes on descriptor 4, and reports go to descriptor 3."""

import json
import os
import runpy
import sys
import traceback
from types import CoroutineType

from sandbox_json import InexactInput, read_input, write_result


def report(header: dict[str, object], body: str = "") -> None:
    with open(3, "w", encoding="utf-8", closefd=False) as channel:
        channel.write(f"{json.dumps(header)}\n{body}")


def call(script: str) -> object:
    with open(4, encoding="utf-8") as channel:
        given = read_input(channel.read() or "{}")
    run = runpy.run_path(script, run_name="skill").get("run")
    if not callable(run):
        report({"kind": "no-function"})
        sys.exit(1)
    result = run(given)
    if isinstance(result, CoroutineType):
        import asyncio

        return asyncio.run(result)
    return result


def main() -> None:
    sys.argv.pop(0)
    sys.path[0] = os.path.dirname(sys.argv[0])
    report({"kind": "function"})
    try:
        result = call(sys.argv[0])
    except InexactInput as error:
        report({"kind": "inexact-input", "message": str(error)})
        return
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith("/skill/")]
        message = f"{type(error).__name__}: {error}"[:4000]
        report({"kind": "threw", "message": message, "stack": "".join([*traceback.format_list(frames[-10:]), message])[-8000:]})
        return
    try:
        report({"kind": "returned"}, write_result(result))
    except (TypeError, ValueError, RecursionError) as error:
        report({"kind": "unserializable", "message": str(error)[:4000]})


main()
sys.stdout.flush()
# A function's call is over when it returns, whatever threads it has left running.
os._exit(0)
