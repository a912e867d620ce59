"""The command line of a build, its outputs, and what a failed one leaves."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

import pytest
from support import EXAMPLES, PRELUDE, ROOT, Tritonc, copy_example, matmul_flags, run

SIGNATURE = "*fp32:16, *fp32:16, *fp32:16, i32, 1024"


def snapshot(folder: Path = Path()) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_outputs_and_manifest(tritonc: Tritonc) -> None:
    assert tritonc(EXAMPLES / "vector_add/vector_add.tri", "--target=sm_80,sm_90,gfx942,cpu") == ""
    suffixes = ["cpu.o", "fatbin", "gfx942.hsaco", "h", "manifest.json"]
    assert sorted(snapshot()) == [f"vector_add.{suffix}" for suffix in suffixes]
    manifest = json.loads(Path("vector_add.manifest.json").read_text())
    assert manifest["format_version"] == 1
    files = {target["name"]: Path(target["file"]).read_bytes() for target in manifest["targets"]}
    for case in manifest["functions"][0]["cases"]:
        assert case["constants"] == {"BLOCK": 1024} and case["logical_grid"] == [["cdiv", "n", 1024], 1, 1]
        assert case["entry_points"][-1]["guard"] == 1
        assert all(entry["symbol"].encode() in files[case["target"]] for entry in case["entry_points"])


@pytest.mark.parametrize(("given", "header"), [("a/b/", "a/b/vector_add.h"), ("a/b", "a/b.h"), (".", "vector_add.h")])
def test_out_path(tritonc: Tritonc, given: str, header: str) -> None:
    tritonc(EXAMPLES / "vector_add/vector_add.tri", "-t", "sm_90", "-o", given)
    assert Path(header).exists()


def test_a_command_line_of_tritons_own_tool(tritonc: Tritonc) -> None:
    shutil.copy(EXAMPLES / "vector_add/vector_add.tri", "add.py")
    flags = ["-n", "vector_add", "-t", "cuda:90:32", "-w=2", "-ns", "1", "-on", "add_fp32", "-o", "out/add"]
    tritonc(*flags, "-s", SIGNATURE, "-g", "(n + 1023) / 1024, 1, 1", "add.py")
    [function] = json.loads(Path("out/add.manifest.json").read_text())["functions"]
    [case] = function["cases"]
    assert (function["name"], case["num_warps"], case["num_stages"]) == ("add_fp32", 2, 1)
    assert case["logical_grid"][0] == ["div", ["add", "n", 1023], 1024]


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize("device", ["sm_86", "gfx942"])
def test_the_default_target_is_the_attached_gpu(tritonc: Tritonc, device: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MOCK_DEVICES", device)
    tritonc(copy_example("vector_add"))
    assert json.loads(Path("vector_add.manifest.json").read_text())["targets"][0]["name"] == device
    monkeypatch.setenv("MOCK_DEVICES", "")
    assert "--target" in tritonc("vector_add.tri", status=1)


def test_stages_and_reports(tritonc: Tritonc) -> None:
    expected = {
        "ast": "vector_add",
        "tile": "tile.load",
        "tilegpu": "tilegpu.",
        "llvm": "define ",
        "ptx": ".entry",
        "amdgcn": "s_endpgm",
    }
    flags = ["--target=sm_90,gfx942", f"--emit={','.join(expected)}", "--report", "--time-report"]
    report = tritonc(copy_example("vector_add"), *flags)
    assert "registers" in report and "x_ptr % 16 == 0" in report and "front end" in report
    for stage, text in expected.items():
        files = list(Path().glob(f"vector_add.*.{stage}"))
        assert files and all(text in file.read_text() for file in files)


def test_the_depfile_lists_imports_and_the_config(tritonc: Tritonc) -> None:
    Path("my lib").mkdir()
    Path("my lib/sizes.py").write_text("import triton.language as tl\nSIZE = tl.constexpr(3)\n")
    Path("k.tri").write_text(f"from sizes import SIZE\n{PRELUDE}@triton.jit\ndef k(out):\n    tl.store(out, SIZE)\n")
    Path("k.json").write_text('{"k": {"signature": "*i32"}}')
    tritonc("k.tri", "-t", "sm_90", "-I", "my lib", "--depfile", "k.d")
    assert Path("k.d").read_text() == "k.h: \\\n  k.json \\\n  k.tri \\\n  my\\ lib/sizes.py\n"


@pytest.mark.parametrize("flags", [[], ["--debug"], ["--line-info"]])
def test_the_same_bytes_from_any_folder_and_job_count(tritonc: Tritonc, flags: list[str]) -> None:
    for folder in ("one", "two/deep"):
        Path(folder).mkdir(parents=True)
        Path(folder, "k.tri").write_text(
            f'{PRELUDE}@triton.jit\ndef k(x: "*fp32", n: tl.int32):\n    tl.device_assert(n > 0, "empty")\n'
            "    tl.store(x + tl.arange(0, 512), tl.sin(tl.load(x + n + tl.arange(0, 512))))\n"
        )
    flags = [*flags, "--target=sm_80,sm_90,gfx942,cpu", "--no-cache"]
    tritonc("k.tri", *flags, "-j1", cwd=Path("one"))
    tritonc(Path("two/deep/k.tri").resolve(), *flags, "-j4", cwd=Path("two/deep"))
    assert snapshot(Path("one")) == snapshot(Path("two/deep"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "FILE is required"),
        (["k.tri", "--targte=sm_90"], "did you mean `--target`"),
        (["k.tri", "--target=sm_70"], "unknown target `sm_70`"),
        (["k.tri", "other.tri"], "one source file"),
        (["k.tri", "-w", "3"], "--num-warps"),
        (["k.tri", "-j", "many"], "not a number"),
        (["k.tri", "--emit=sass"], "`sass` is not"),
        (["k.tri", "-D", "X"], "NAME=VALUE"),
        (["k.tri", "--choice", "luck=1"], "unknown choice"),
        (["run", "k.tri", "--device", "emulate:sm_1"], "unknown device"),
    ],
)
def test_a_wrong_command_line(tritonc: Tritonc, flags: list[str], words: str) -> None:
    message = tritonc(*flags, status=2)
    assert message.startswith("tritonc: error: ") and words in message


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--config", "none"], "has no type or value for `x_ptr`, `y_ptr`, `out_ptr`, `n`, `BLOCK`"),
        (["--config", "absent.json"], "absent.json"),
        (["-s", "*fp32, *fp32, *fp32, i32, 1000"], "vector_add.tri:7:"),
        (["-s", "*fp33"], "<--signature>:1:1: error"),
        (["-g", "cdiv(m, BLOCK)"], "<--grid>:1:6: error"),
        (["-n", "vector_ad"], "did you mean `vector_add`"),
        (["--ptxas", "absent"], "cannot find ptxas"),
        (["--ptxas", "/bin/false"], "false"),
        (["-w", "8", "--depfile", "vector_add.json"], "it is an input"),
        (["-w", "8", "-o", "new", "--depfile", "./new.h"], "two outputs have that name"),
        (["-w", "8", "--depfile", "vector_add.h/x"], "cannot write vector_add.h/x"),
    ],
)
def test_a_failed_build_leaves_earlier_outputs(tritonc: Tritonc, flags: list[str], words: str) -> None:
    source = copy_example("vector_add")
    tritonc(source, "--target=sm_90")
    before = snapshot()
    message = tritonc(source, "--target=sm_90", *flags, status=1)
    assert words in message and message.count("error:") == 1
    assert snapshot() == before


def test_a_write_that_fails_halfway_leaves_earlier_outputs(tritonc: Tritonc) -> None:
    source = copy_example("vector_add")
    tritonc(source, "--target=sm_90")
    before = snapshot()
    limit = f"--fsize={len(before['vector_add.h']) // 2}"
    assert "cannot write vector_add.h" in run("prlimit", limit, tritonc.path, source, "-t", "sm_90", "-w8", status=1)
    assert snapshot() == before


def test_a_tile_that_exceeds_shared_memory(tritonc: Tritonc) -> None:
    message = tritonc(*matmul_flags(64, 64, 8192), "--target=sm_86", status=1)
    assert "shared memory" in message and message.count("error:") == 1 and not snapshot()


def test_an_older_ptxas_gets_its_own_ptx_version(tritonc: Tritonc) -> None:
    real = shutil.which("ptxas") or tritonc.path.parents[1] / "cuda/bin/ptxas"
    Path("ptxas").write_text(f"""#!/bin/sh
for word; do
  if [ "${{word##*.}}" = ptx ] && ! grep -q '^.version 8.4' "$word"; then
    echo "ptxas $word, line 5; fatal   : Unsupported .version 8.7; current version is '8.4'" >&2
    exit 255
  fi
done
exec '{real}' "$@"
""")
    Path("ptxas").chmod(0o755)
    tritonc(copy_example("vector_add"), "-t", "sm_80", "--ptxas", "./ptxas", "--emit=ptx")
    assert ".version 8.4" in Path("vector_add.sm_80.ptx").read_text()


def test_check_counts_over_all_files(tritonc: Tritonc) -> None:
    Path("bad.py").write_text(f"{PRELUDE}@triton.jit\ndef k(x):\n    tl.stor(x, 1)\n")
    assert tritonc("check", EXAMPLES / "matmul/matmul.tri") == "2 kernels, 0 with errors\n"
    assert tritonc("check", EXAMPLES / "matmul/matmul.tri", "bad.py", status=1).endswith("3 kernels, 1 with errors\n")


def test_the_manual_has_every_option(tritonc: Tritonc) -> None:
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    commands = [line.split()[0] for line in tritonc("--help").partition("Commands")[2].splitlines()[1:]]
    helps = "".join(tritonc(command, "--help") for command in commands)
    options = set(re.findall(r"--[a-z-]+", helps))
    assert len(options) > 30 and not {option for option in options if option not in manual}
