"""Launches through `tritonc batch`, so that a process and its GPU driver start once for many kernels."""

from __future__ import annotations

import contextlib
import os
import re
import select
import shlex
import subprocess
import time
from collections.abc import Sequence

STATUS_LINE = re.compile(rb"tritonc: line \d+: exit status (\d+)\n\Z")


class Batch:
    """One thread's process. A failure ends it, since a GPU takes no more work after a fault."""

    def __init__(self, tritonc: str, timeout: float) -> None:
        self.tritonc, self.timeout = tritonc, timeout
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, arguments: Sequence[str]) -> tuple[int, str]:
        """The exit status and all that was printed. Raises `TimeoutError`."""
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen([self.tritonc, "batch"], 0, None, pipe, pipe, subprocess.STDOUT)
        status = None
        try:
            status, output = self._exchange(self._process, shlex.join(arguments))
            return status, output.decode(errors="replace")
        finally:
            if status != 0:
                self.close()

    def _exchange(self, process: subprocess.Popen[bytes], line: str) -> tuple[int, bytes]:
        assert process.stdin
        assert process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(f"{line}\n".encode())
        output, deadline = b"", time.monotonic() + self.timeout
        while not (end := STATUS_LINE.search(output)):
            if not select.select([process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
                raise TimeoutError
            if not (more := os.read(process.stdout.fileno(), 1 << 16)):
                return process.wait() or -1, output
            output += more
        return int(end[1]), output[: end.start()]

    def close(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()
            self._process = None
