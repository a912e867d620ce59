"""`tune`, `bench`, `merge` and builds from their results. tests/unit/Autotune covers the sweep itself."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import jsonschema
import numpy as np
import pytest
from support import EXAMPLES, PRELUDE, ROOT, Tritonc, require, run

GUIDE = (ROOT / "docs/tuning.md").read_text()
SCHEMA = json.loads((ROOT / "docs/config.schema.json").read_text())
TUNE = ["tune", "scale.py", "--device=interpreter"]


def from_guide(language: str) -> str:
    return GUIDE.split(f"```{language}\n")[1].split("```")[0]


def write_project(**problem: Any) -> None:
    """The guide's kernel and config, with smaller problems."""
    Path("scale.py").write_text(PRELUDE + from_guide("python"))
    config = json.loads(from_guide("json"))
    config["scale"]["problems"][0] |= {"n": [256, 5000], **problem}
    Path("scale.json").write_text(json.dumps(config, indent=1))


def retarget(target: str, blocks: list[int]) -> None:
    """Makes the stored results those of another device, with these winners."""
    stored = json.loads(Path("scale.tuned.json").read_text())
    stored["entries"][0]["target"] = target
    for problem, block in zip(stored["entries"][0]["problems"], blocks, strict=True):
        problem["timings"][0]["config"] = f"BLOCK={block} num_warps=4 num_stages=3"
    Path("scale.tuned.json").write_text(json.dumps(stored))


def test_a_build_with_no_gpu_ships_the_winners(tritonc: Tritonc, mock_driver: None) -> None:
    write_project()
    build = ["scale.py", "--target=sm_80", "--tune=never"]
    assert "is not tuned for sm_80" in tritonc(*build)
    assert re.search(r"n=5000 +[\d.]+ +6 +0 +BLOCK=", tritonc(*TUNE))
    retarget("sm_80", [256, 1024])
    assert tritonc(*build, "--depfile=scale.d") == ""
    assert "scale.tuned.json" in Path("scale.d").read_text()

    Path("main.c").write_text("""
        #include <stdio.h>
        #include "scale.h"
        int main(void) {
          int failed = 0;
          for (int i = 0; scale_config(i); ++i)
            puts(scale_config(i));
          failed |= scale(0, (float *)256, (float *)512, 1025, 2);
          failed |= scale(0, (float *)256, (float *)512, 3072, 2);
          failed |= scale(0, (float *)260, (float *)512, 7000, 2);
          scale_force_config(0);
          return failed | scale(0, (float *)256, (float *)512, 3072, 2);
        }""")
    run(require("cc"), "main.c", "-ldl", "-pthread")
    output = run("./a.out")
    assert re.findall(r"^BLOCK=(\d+)", output, re.MULTILINE) == ["256", "1024"]
    assert re.findall(r"grid\D*(\d+)", output) == ["5", "3", "7", "12"]

    Path("scale.py").write_text(Path("scale.py").read_text().replace("* factor", "+ factor"))
    assert "has changed since it was tuned" in tritonc(*build)


@pytest.mark.parametrize("n", [256, 300])
def test_a_heuristic_over_a_size_is_a_choice_at_launch(tritonc: Tritonc, n: int) -> None:
    write_project()
    np.save("x.npy", np.arange(n, dtype=np.float32))
    arguments = [f"--arg={text}" for text in ["x_ptr=@x.npy", "out_ptr=@x.npy", f"n={n}", "factor=3"]]
    tritonc("run", "scale.py", *arguments, "--save=out_ptr=out.npy")
    assert np.array_equal(np.load("out.npy"), 3 * np.arange(n))


def test_a_heuristic_has_few_values(tritonc: Tritonc) -> None:
    def build(heuristic: str, status: int) -> str:
        Path("k.py").write_text(f"""{PRELUDE}
@triton.heuristics({{"BLOCK": lambda a: {heuristic}}})
@triton.jit
def fill(x: tl.pointer_type(tl.int32), n: tl.int32, BLOCK: tl.constexpr):
    tl.store(x, BLOCK)
""")
        np.save("x.npy", np.zeros(1, np.int32))
        return tritonc("run", "k.py", "--grid=1", "--arg=x=@x.npy", "--arg=n=9", "--save=x=x.npy", status=status)

    build("min(triton.next_power_of_2(a['n']), 64)", 0)
    assert np.load("x.npy")[0] == 16
    assert re.search(r"k.py:6:\d+: error: .*too many values(?s:.*)at_least", build("triton.next_power_of_2(a['n'])", 1))


def test_shards_and_benchmarks(tritonc: Tritonc) -> None:
    np.save("x.npy", np.ones(5000, np.float32))
    write_project(x_ptr={"file": "x.npy"})
    for shard in ["1/2", "2/2"]:
        tritonc(*TUNE, "--shard", shard)
    tritonc("merge", "scale.tuned.0-of-2.json", "scale.tuned.1-of-2.json")
    retarget("interpreter", [1024, 4096])
    table = tritonc("bench", "scale.py", "--device=interpreter", "--json=times.json", "--svg=times.svg")
    assert re.search(r"n=256 .* BLOCK=1024 .*\n +n=5000 .* BLOCK=4096 ", table)
    assert [r["problem"] for r in json.loads(Path("times.json").read_text())["results"]] == ["n=256", "n=5000"]
    assert Path("times.svg").read_text().count("<circle") == 2


def test_files_as_people_save_them_stay_fresh(tritonc: Tritonc) -> None:
    write_project()
    tritonc(*TUNE)
    retarget("sm_80", [256, 256])
    for name, comment in [("scale.py", "# déjà vu"), ("scale.json", "// déjà vu"), ("scale.tuned.json", "")]:
        text = Path(name).read_text().replace("    ", "\t").replace("5000", "5000," if name == "scale.json" else "5000")
        Path(name).write_bytes(f"\ufeff{comment}\n{text}".replace("\n", "\r\n").encode())
    assert tritonc("scale.py", "--target=sm_80", "--tune=never") == ""


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"facter": 2}, "no run-time parameter `facter`; did you mean `factor`"),
        ({"n": 2.5}, "`n` is of type i32, which cannot hold 2.5"),
        ({"n": []}, "cannot be empty"),
        ({"x_ptr": {"sise": 4}}, "did you mean `size`"),
        ({"x_ptr": {"size": "n - 1000"}}, "expected an integer from 0"),
        ({"x_ptr": {"size": 4, "fill": 1, "range": [0, 2]}}, "one of `fill`, `range` and `file`"),
        ({"x_ptr": {"size": 4, "range": [3, 3]}}, "expected an integer from 4"),
        ({"x_ptr": {"file": "absent.npy"}}, "absent.npy"),
        ({"x_ptr": 8}, "no config of `scale` works on n=256"),
    ],
)
def test_a_wrong_problem_is_reported_at_its_line(tritonc: Tritonc, problem: dict[str, Any], message: str) -> None:
    write_project(**problem)
    assert re.search(r"scale.json:\d+:\d+: error: .*" + re.escape(message), tritonc(*TUNE, status=1))
    assert sorted(path.name for path in Path().iterdir()) == ["scale.json", "scale.py"]


def test_the_schema_accepts_the_examples_and_no_unknown_key() -> None:
    jsonschema.validate(json.loads(from_guide("json")), SCHEMA)
    for path in EXAMPLES.glob("*/*.json"):
        if not path.name.endswith(".tuned.json"):
            jsonschema.validate(json.loads(re.sub(r"(?m)(^|\s)//.*", "", path.read_text())), SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"f": {"problems": [{"x_ptr": {"sise": 4}}]}}, SCHEMA)
