"""Provides a Python function's ctx argument, and waits for the work that the function leaves running."""

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from types import FrameType

# The same rules as in sandboxes/function-end.ts.
UNAWAITED_TIMEOUT_SECONDS = 2
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
CHECK_INTERVAL_SECONDS = 0.02
# Read before the skill is imported, because it may change directory.
START_DIR = os.getcwd()


class AbortSignal(threading.Event):
    """Set when the call is canceled or out of time. The agent sends SIGTERM for the first, and SIGALRM for the second."""

    def __init__(self) -> None:
        super().__init__()
        self.reason: str | None = None
        signal.signal(signal.SIGALRM, lambda *_: self._abort("timeout"))
        signal.signal(signal.SIGTERM, lambda *_: self._abort("cancel"))
        # Forked workers, as in a multiprocessing pool, must still exit on SIGTERM.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))

    @property
    def aborted(self) -> bool:
        return self.is_set()

    def _abort(self, reason: str) -> None:
        self.reason = reason
        self.set()


class Context:
    def __init__(self) -> None:
        self.execution_id = os.environ["SANDBOX_EXECUTION_ID"]
        self.workdir = START_DIR
        self.signal = AbortSignal()

    def log(self, *values: object) -> None:
        print(*values, file=sys.stderr)


def takes_context(run: Callable[..., object]) -> bool:
    """Whether the second parameter is required, or is named ctx. Any other optional parameter keeps its default."""
    while hasattr(run, "__wrapped__"):
        run = run.__wrapped__
    code = getattr(run, "__code__", None)
    names = code.co_varnames[hasattr(run, "__self__") : code.co_argcount] if code else ()
    return len(names) >= 2 and (names[1] == "ctx" or len(names) - len(run.__defaults__ or ()) >= 2)


def is_sending() -> bool:
    """Whether a thread is waiting for a request with an unsafe method. Both urllib and requests use http.client."""
    client = sys.modules.get("http.client")
    frames: list[FrameType] = list(sys._current_frames().values()) if client else []
    while frames:
        frame = frames.pop()
        if frame.f_code is client.HTTPConnection.getresponse.__code__ or frame.f_code is client.HTTPConnection.send.__code__:
            if frame.f_locals["self"]._method not in SAFE_METHODS:
                return True
        if frame.f_back:
            frames.append(frame.f_back)
    return False


def flush_files() -> None:
    """Flushes the files that the skill left open, whose buffers Python would otherwise lose."""
    kinds = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    for file in [value for value in gc.get_objects() if type(value) in kinds]:
        with contextlib.suppress(OSError, ValueError):
            file.flush()


class UnawaitedWork:
    def __init__(self, report: Callable[[str | None], None]) -> None:
        """`report` is called once, as the process exits, with "failed", "abandoned" or None."""
        self._report = report
        self._outcome: str | None = None
        self._deadline: float | None = None
        self._reporting = threading.Lock()
        self._is_settled = False
        # Registered first, so that it runs after the skill's own exit handlers.
        atexit.register(self._end)

    def run(self, coroutine: Coroutine[object, object, object]) -> object:
        """Like asyncio.run, but remaining tasks get time to finish before they are canceled."""
        import asyncio

        async def main() -> object:
            try:
                return await coroutine
            finally:
                while (tasks := asyncio.all_tasks() - {asyncio.current_task()}) and self._may_wait():
                    done, _ = await asyncio.wait(tasks, timeout=CHECK_INTERVAL_SECONDS)
                    for error in (task.exception() for task in done if not task.cancelled()):
                        if error:
                            self._outcome = "failed"
                            sys.excepthook(type(error), error, error.__traceback__)
                if tasks:
                    self._outcome = "abandoned"

        return asyncio.run(main())

    def finish(self) -> None:
        """Python joins all threads as it exits. This limits that wait, and cancels pending timers."""
        self._is_settled = True
        print_error = threading.excepthook

        def note_failure(arguments: threading.ExceptHookArgs) -> None:
            self._outcome = "failed"
            print_error(arguments)

        threading.excepthook = note_failure
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
        try:
            threading.Thread(target=self._watch, daemon=True).start()
        except RuntimeError:
            # The call has reached its process limit, so only its timeout limits the wait.
            pass

    def _may_wait(self) -> bool:
        if self._deadline is None or is_sending():
            self._deadline = time.monotonic() + UNAWAITED_TIMEOUT_SECONDS
        return time.monotonic() < self._deadline

    def _watch(self) -> None:
        self._deadline = None
        while self._may_wait():
            time.sleep(CHECK_INTERVAL_SECONDS)
        self._outcome = "abandoned"
        self._end()

    def _end(self) -> None:
        with self._reporting:
            if self._is_settled:
                flush_files()
                self._report(self._outcome)
                os._exit(0)
