"""Many workloads compile at once, each in a process, but the one that is timing has the machine to itself."""

import contextlib
import fcntl
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def listed(folder: Path, process: int) -> Iterator[None]:
    """While a process is listed in `folder`, the others pause it."""
    entry = folder / f"{process}.pid"
    entry.touch()
    try:
        yield
    finally:
        entry.unlink()


def signal_others(folder: Path, number: int) -> None:
    for entry in folder.glob("*.pid"):
        if int(entry.stem) != os.getpid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(entry.stem), number)


@contextlib.contextmanager
def alone(folder: Path) -> Iterator[None]:
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        signal_others(folder, signal.SIGSTOP)
        try:
            time.sleep(0.01)
            yield
        finally:
            signal_others(folder, signal.SIGCONT)
