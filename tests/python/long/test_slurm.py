"""tritonc-slurm-tune, on a Slurm of one node that the test starts with its own config, key and ports."""

from __future__ import annotations

import getpass
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import ROOT, Tritonc, require, run
from test_tuning import write_project

SCRIPT = ROOT / "tools/slurm/tritonc-slurm-tune"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture(scope="module")
def cluster() -> Iterator[None]:
    with ExitStack() as stack:
        # The paths of sockets must be short, and munge wants its own to be open to all.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        host, user = socket.gethostname().partition(".")[0], getpass.getuser()
        (folder / "slurm.conf").write_text(f"""ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
""")
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))

        def start(name: str, *options: str) -> None:
            daemon = stack.enter_context(subprocess.Popen([require(name, f"/usr/sbin/{name}"), *options]))
            stack.callback(daemon.terminate)

        files = {"key-file": "key", "socket": "munge", "pid-file": "munged.pid", "seed-file": "seed"}
        start("munged", "--foreground", *(f"--{option}={folder / name}" for option, name in files.items()))
        wait_until((folder / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", host)
        wait_until(lambda: b"idle" in subprocess.run(["sinfo"], capture_output=True).stdout)
        yield


@pytest.mark.usefixtures("cluster")
def test_an_array_is_merged(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TRITONC", str(tritonc.path))
    Path("my $(folder)").mkdir()
    monkeypatch.chdir("my $(folder)")
    write_project()
    tritonc("tune", "scale.py", "--device=interpreter", "--tuned-file=alone.json")
    assert "merged 2 shards" in run(SCRIPT, "2", "--time=5", "--", "scale.py", "--device=interpreter")
    merged, alone = (json.loads(Path(name).read_text())["entries"][0] for name in ("scale.tuned.json", "alone.json"))
    assert merged["hash"] == alone["hash"] and len(merged["problems"]) == 2
    assert not list(Path().glob("tritonc-shards.*"))

    before = Path("scale.tuned.json").read_text()
    assert "the array failed" in run(SCRIPT, "2", "--", "scale.py", "--device=interpreter", "-n", "absent", status=1)
    assert "absent" in next(Path().glob("tritonc-shards.*/1.log")).read_text()
    assert Path("scale.tuned.json").read_text() == before
