"""In a traced run, Python loads this first. It reports variable reads and generated code by opening a path that strace logs."""

import os
import sys
from types import FrameType

RUNTIME_CODE = ("/usr/", f"{sys.base_prefix}/lib", "/run/sandbox/", "/opt/skill-sandbox/", "<frozen")
reported: set[tuple[str, str]] = set()


def report(what: str, text: str, frame: FrameType | None) -> None:
    while frame and frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
        frame = frame.f_back
    if not frame or frame.f_code.co_filename.startswith(RUNTIME_CODE) or (what, text) in reported:
        return
    reported.add((what, text))
    path = f"/dev/null/saw\n{what}\n{frame.f_code.co_filename}:{frame.f_lineno}\n{text[:1000]}"
    try:
        os.open(path.replace("\0", "").encode(errors="replace"), os.O_RDONLY)
    except OSError:
        pass


class ObservedEnviron(type(os.environ)):
    def __getitem__(self, name: str) -> str:
        report("env", str(name), sys._getframe(1))
        return super().__getitem__(name)

    def __iter__(self) -> object:
        report("env", "*", sys._getframe(1))
        return super().__iter__()


def audit(event: str, args: tuple[object, ...]) -> None:
    source = args[0] if event == "compile" else "(bytecode)" if event == "marshal.loads" else None
    if isinstance(source, (str, bytes)):
        text = source if isinstance(source, str) else source.decode(errors="replace")
        report("code", text, sys._getframe().f_back)


os.environ.__class__ = ObservedEnviron
sys.addaudithook(audit)
