"""The field's benchmark: what it builds and checks for a launch, and what it puts into the manual."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BRIDGE_PYTHON, PRELUDE, ROOT, TORCH_START, Tritonc, run

FIELD = ROOT / "benchmarks/field"

# Triton's interpreter and the CPU target stand in for a GPU.
PROGRAM = f"""{PRELUDE}{TORCH_START}
import json, sys
from referee import Referee
from tritonc_capture import hooks
from tritonc_capture.runner import Runner

@triton.jit
def scaled(x, step):
    return x * step

@triton.jit
def advance(x, n, step, pair, KIND: tl.constexpr):
    i = tl.arange(0, 16)
    tl.store(x + i, tl.load(x + i) + scaled(i, step) + pair[0], mask=i < n)

class Noting(Runner):
    def run(self, launch):
        signatures.append(launch.signature)
        super().run(launch)
        if sys.argv[2] in launch.signature:
            launch.tensors[0].value[3] += 1

def time(launches, restore):
    for launch in launches:
        restore()
        launch()
    return [1.0, 2.0, 3.0]

signatures, rows = [], []
hooks.install(Referee(Noting(sys.argv[1], None, []), time, rows.append), False)
x = torch.zeros(16, dtype=torch.int32)
for _ in range(2):
    advance[1,](x, 16, 1, (1,), torch.bfloat16)
print(json.dumps([signatures[:2], rows, x.tolist()]))
"""


@pytest.mark.skipif(not BRIDGE_PYTHON.exists(), reason="PyTorch is not installed; tools/test installs it")
@pytest.mark.parametrize("spoiled", ["nothing", "i32:16"])
def test_both_builds_of_a_launch_are_checked(tritonc: Tritonc, spoiled: str) -> None:
    Path("program.py").write_text(PROGRAM)
    settings = ["TRITON_INTERPRET=1", f"PYTHONPATH={ROOT / 'python'}:{FIELD}", "PYTHONDONTWRITEBYTECODE=1"]
    output = run("env", *settings, BRIDGE_PYTHON, "program.py", tritonc.path, spoiled)
    (hinted, plain), [row], x = json.loads(output.splitlines()[-1])
    assert hinted.startswith("*i32:16, i32:16, 1, ")
    assert plain == "*i32, i32, i32, (i32,), tl.bfloat16"
    assert row["us"] == [1, 2, 3] and not row["failed"] and bool(row["wrong"]) == (spoiled != "nothing")
    assert x == [2 * (i + 1) for i in range(16)]


def launch(workload: str, hints: float, none: float, triton: float, wrong: str | None = None) -> dict:
    return {"workload": workload, "kernel": "k", "failed": None, "wrong": wrong, "us": [hints, none, triton]}


def test_results_reach_the_manual(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name in ("docs", "benchmarks/field"):
        Path(name).mkdir(parents=True)
    for page in ("README.md", "docs/performance.md"):
        shutil.copy(ROOT / page, page)
    rows = [launch("vllm_a", 25, 50, 100), launch("vllm_a", 1, 1, 19), launch("fla_b", 1, 1, 100, "differs")]
    first = {"workloads": {"vllm_a": "ok", "fla_b": "ok", "liger_c": "ok"}, "launches": rows}
    first["launches"].append(launch("liger_c", 9, 9, 900))
    second = {"workloads": {"liger_c": "not started"}, "launches": [launch("liger_c", 100, 200, 100)]}
    second["machine"] = {"gpu": "H<100>", "triton": "3.6.0"}
    Path("first.json").write_text(json.dumps(first))
    Path("second.json").write_text(json.dumps(second))
    publish = [sys.executable, "-B", FIELD / "publish.py", "--root=."]
    assert "do not name their machine" in run(*publish, "first.json", status=2)
    run(*publish, "first.json", "second.json")

    readme, performance = Path("README.md").read_text(), Path("docs/performance.md").read_text()
    for text in ("2 production launches", "**1.00 times as fast**", "at 0.50 of", "2.00 and 1.00", "left out: 1."):
        assert text in " ".join(readme.split())
    assert "| vLLM | 1 | 2.00 | 2.00 | 4.00 | 4.00 |\n| Liger |" in performance
    assert "| liger_c | `k` | 100 | 0.50 | 1.00 |" in performance
    assert "`k` in fla_b" in performance and "missing: liger_c" in " ".join(performance.split())
    assert {"vLLM (1)", "2.00"} <= {node.text for node in ElementTree.parse("docs/field.svg").iter()}

    run(*publish, "benchmarks/field/results.json")
    assert Path("README.md").read_text() == readme and Path("docs/performance.md").read_text() == performance
