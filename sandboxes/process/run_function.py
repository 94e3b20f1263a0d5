"""Calls a Python file's run(input). It reads the input from descriptor 4, and writes reports to descriptor 3."""

import importlib
import json
import os
import sys
import traceback
from importlib.machinery import ModuleSpec
from types import CoroutineType, ModuleType

from sandbox_context import Context, UnawaitedWork, takes_context
from sandbox_json import InexactInput, read_input, write_result

MODULE_NAME = "skill"
SCRIPT_VARIABLE = "SANDBOX_FUNCTION_FILE"


class SkillImporter:
    """Makes the skill's file importable, because pickle, and so multiprocessing, finds a function by its module's name."""

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        return ModuleSpec(name, self) if name == MODULE_NAME else None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # Python's own loader would prefer a .pyc file that came with the skill, which nobody can review.
        module.__file__ = os.environ[SCRIPT_VARIABLE]
        with open(module.__file__, "rb") as file:
            code = compile(file.read(), module.__file__, "exec")
        exec(code, module.__dict__)


def report(header: dict[str, object], body: str = "") -> None:
    with open(3, "w", encoding="utf-8", closefd=False) as channel:
        channel.write(f"{json.dumps(header)}\n{body}")


def call(work: UnawaitedWork) -> object:
    with open(4, encoding="utf-8") as channel:
        argument = read_input(channel.read() or "{}")
    run = getattr(importlib.import_module(MODULE_NAME), "run", None)
    if not callable(run):
        report({"kind": "no-function"})
        sys.exit(1)
    result = run(argument, Context()) if takes_context(run) else run(argument)
    return work.run(result) if isinstance(result, CoroutineType) else result


def call_and_describe(work: UnawaitedWork) -> tuple[dict[str, object], str]:
    try:
        result = call(work)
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
    os.environ[SCRIPT_VARIABLE] = sys.argv[0]
    # A spawned process inherits this path, and must still find the modules that this file imports.
    sys.path.append(sys.path[0])
    sys.path[0] = os.path.dirname(sys.argv[0])
    report({"kind": "function"})
    work = UnawaitedWork(lambda unawaited: report({**header, "unawaited": unawaited}, body))
    header, body = call_and_describe(work)
    work.finish()


# A process that multiprocessing spawns runs this file again, under another name.
sys.meta_path.insert(0, SkillImporter())
if __name__ == "__main__":
    main()
