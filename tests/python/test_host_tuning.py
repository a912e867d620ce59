"""The sweep of a host function, which must behave as a kernel's does."""

import json
import re
from pathlib import Path

from host_support import write_source

PUT = """
    @triton.autotune([triton.Config({"MODE": mode}) for mode in MODES], key=[])
    @triton.jit
    def put(out, MODE: tl.constexpr):
        while MODE == 3 and tl.atomic_add(out, 0) != 77:
            pass
        tl.store(out + (2**44 if MODE == 2 else 0), 1.5 if MODE == 1 else 1.001 if MODE == 4 else 1.0)

    def f(x):
        y = torch.zeros_like(x)
        put[(1,)](y)
        return (y - 1) * 1000
"""


def write_put(modes, **problem):
    return write_source(f"\n    MODES = {modes}{PUT}", {"f": {"signature": "tensor<fp32[1]>", "problems": [problem]}})


def read_problem(path="f.tuned.json"):
    ((problem,),) = [entry["problems"] for entry in json.loads(Path(path).read_text())["entries"]]
    return problem


def test_a_sweep_survives_configs_that_crash_or_hang(tritonc):
    output = tritonc("tune", write_put([0, 2, 3]), "--device=cpu", "--timeout=6")
    assert "crashed" in output and "it hung" in output
    assert [timing["config"].split()[0] for timing in read_problem()["timings"]] == ["MODE=0"]


def test_configs_that_disagree_stop_the_sweep(tritonc):
    output = tritonc("tune", write_put([0, 1]), "--device=interpreter", status=1)
    assert "the configs of `put` give different results" in output and "`early_config_prune`" in output
    assert not Path("f.tuned.json").exists()
    tritonc("tune", write_put([0, 1], result0={"compare": False}), "--device=interpreter")
    assert read_problem()["tried"] == 2


def test_rounding_that_later_steps_magnify_is_no_disagreement(tritonc):
    tritonc("tune", write_put([0, 4]), "--device=interpreter")
    assert (read_problem()["tried"], read_problem()["failed"]) == (2, 0)


def test_shards_merge(tritonc):
    source = write_put([0, 5, 6, 7, 8])
    for shard in (0, 1):
        tritonc("tune", source, "--device=interpreter", f"--shard={shard}/2")
    assert [read_problem(f"f.tuned.{shard}-of-2.json")["tried"] for shard in (0, 1)] == [3, 2]
    tritonc("merge", "f.tuned.0-of-2.json", "f.tuned.1-of-2.json", "-o", "f.tuned.json")
    assert read_problem()["tried"] == 5


def test_the_compilers_choices_are_tried_and_shipped(tritonc):
    """Even for a kernel with no `@triton.autotune`."""
    source = """
    @triton.jit
    def copy(x, y):
        i = tl.arange(0, 32)
        tl.store(y + i, tl.load(x + i))

    def f(x):
        y = torch.empty_like(x)
        copy[(1,)](x, y, num_warps=8)
        return y
    """
    source = write_source(source, {"f": {"signature": "tensor<fp32[32]>", "problems": [{}]}})
    tritonc("tune", source, "--device=emulate:sm_80")
    assert read_problem()["tried"] > 1

    def list_threads():
        tritonc(source, "--target=sm_80", "--tune=never")
        return set(re.findall(r'"block_threads": (\d+)', Path("f.manifest.json").read_text()))

    tuned = json.loads(Path("f.tuned.json").read_text())
    tuned["entries"][0]["target"] = "sm_80"
    for choices, threads in [({}, "32"), ({"warps": 0}, "256")]:
        tuned["entries"][0]["problems"][0]["timings"][0]["choices"] = choices
        Path("f.tuned.json").write_text(json.dumps(tuned))
        assert list_threads() == {threads}
