"""Calls a Python file's run(input). It reads the input from descriptor 4, and writes reports to descriptor 3."""

import json
import os
import runpy
import sys
import traceback
from types import CoroutineType

from sandbox_context import Context, UnawaitedWork, takes_context
from sandbox_json import InexactInput, read_input, write_result


def report(header: dict[str, object], body: str = "") -> None:
    with open(3, "w", encoding="utf-8", closefd=False) as channel:
        channel.write(f"{json.dumps(header)}\n{body}")


def call(script: str, work: UnawaitedWork) -> object:
    with open(4, encoding="utf-8") as channel:
        argument = read_input(channel.read() or "{}")
    run = runpy.run_path(script, run_name="skill").get("run")
    if not callable(run):
        report({"kind": "no-function"})
        sys.exit(1)
    result = run(argument, Context()) if takes_context(run) else run(argument)
    return work.run(result) if isinstance(result, CoroutineType) else result


def call_and_describe(work: UnawaitedWork) -> tuple[dict[str, object], str]:
    try:
        result = call(sys.argv[0], work)
    except InexactInput as error:
        return {"kind": "inexact-input", "message": str(error)}, ""
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith("/skill/")]
        message = f"{type(error).__name__}: {error}"[:4000]
        return {"kind": "threw", "message": message, "stack": "".join([*traceback.format_list(frames[-10:]), message])[-8000:]}, ""
    try:
        return {"kind": "returned"}, write_result(result)
    except (TypeError, ValueError, RecursionError) as error:
        return {"kind": "unserializable", "message": str(error)[:4000]}, ""


def main() -> None:
    sys.argv.pop(0)
    sys.path[0] = os.path.dirname(sys.argv[0])
    report({"kind": "function"})
    work = UnawaitedWork(lambda unawaited: report({**header, "unawaited": unawaited}, body))
    header, body = call_and_describe(work)
    work.finish()


main()
