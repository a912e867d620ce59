"""Generated stubs against the recording driver, under sanitizers. The scenarios are in tests/launcher."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, LAUNCHER, Tritonc, build_mock_driver, matmul_flags, require, run

SCENARIOS = [
    ("launches", "sm_90"),
    ("scalar_types", "sm_90"),
    ("wrong_arguments", "sm_90"),
    ("wrong_arguments", ""),
    ("constants", "sm_90"),
    ("configs", "sm_90"),
    ("workspace", "sm_90"),
    ("launch_options", "sm_90"),
    ("no_early_launch_before_sm_90", "sm_86"),
    ("tensor_maps", "sm_90"),
    ("no_device", ""),
    ("unsupported_device", "sm_75"),
    ("later_device", "sm_120"),
    ("contexts", "sm_90,sm_80"),
    ("reloading", "sm_90"),
    ("injected_errors", "sm_90"),
    ("threads", "sm_90,sm_80"),
    ("no_allocation", "sm_90"),
    ("launches", "gfx942"),
    ("scalar_types", "gfx90a"),
    ("unsupported_device", "gfx1030"),
    ("reloading", "gfx942"),
    ("hip_devices", "gfx942,gfx90a"),
    ("hip_errors", "gfx942,gfx90a"),
    ("hip_threads", "gfx942,gfx90a"),
]


@pytest.fixture(scope="module")
def headers(executable: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("headers")
    tritonc = Tritonc(executable)
    tritonc(LAUNCHER / "kernels.tri", "--target=sm_80,sm_90,gfx90a,gfx942", "--tune=never", "-o", folder)
    tritonc(*matmul_flags(), "--target=sm_90", "-o", folder)
    return folder


@pytest.fixture(scope="module", params=["address,undefined", "thread"])
def program(request: pytest.FixtureRequest, headers: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("scenarios")
    compiler = require("clang-22", "clang")
    flags = [f"-fsanitize={request.param}", "-fno-sanitize-recover=all", "-fno-sanitize=function", "-g"]
    driver = build_mock_driver(folder, *flags, compiler=compiler)

    manifest = json.loads((headers / "matmul.manifest.json").read_text())
    parameters = manifest["functions"][0]["cases"][0]["entry_points"][0]["parameters"]
    maps = ",".join(str(index) for index, parameter in enumerate(parameters) if parameter["kind"] == "tensor_map")
    flags += [f"-DMATMUL_MAP_INDICES={maps}", f"-I{headers}", f"-Wl,-rpath,{folder}", "-ldl", "-pthread"]
    run(compiler, LAUNCHER / "scenarios.c", driver, *flags, "-o", folder / "scenarios")
    return folder / "scenarios"


@pytest.mark.parametrize(("scenario", "devices"), SCENARIOS)
def test_scenario(program: Path, scenario: str, devices: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MOCK_DEVICES", devices)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(program.parent))
    assert run(program, scenario) == ""


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize(
    ("source", "function", "target"),
    [
        (LAUNCHER / "kernels.tri", "scalars", "gfx90a"),
        (EXAMPLES / "conv2d/conv2d.tri", "conv3x3", "gfx942"),
        (EXAMPLES / "attention/attention_forward.tri", "attention_forward", "gfx950"),
        (EXAMPLES / "dropout/dropout.tri", "dropout", "gfx1100"),
        (EXAMPLES / "transformer/rope.tri", "rope", "gfx1201"),
    ],
)
def test_a_hip_stub_passes_what_the_code_object_declares(
    tritonc: Tritonc, source: Path, function: str, target: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    tritonc(source, "-n", function, "-t", target, "-o", "k", "--tune=never")
    [plan] = json.loads(Path("k.manifest.json").read_text())["functions"]
    formats = {"fp16": "<f2", "bf16": "<f4", "fp32": "<f4", "fp64": "<f8", "i1": "?"}
    arguments, expected = [], []
    for number, parameter in enumerate(plan["parameters"], 1):
        kind = parameter["type"]
        value = np.array(16 * (number % 8) or 48, formats.get(kind, "<i8"))
        size = 8 if kind.startswith("*") else (int(kind.lstrip("bfipu")) + 7) // 8
        arguments.append(f"({parameter['c_type']}){value.astype(int)}")
        expected.append((kind.startswith("*"), value.tobytes()[2 if kind == "bf16" else 0 :][:size]))
    call = f"{function}_grid(0, 2, 1, 1, {', '.join(arguments)})"
    Path("app.c").write_text(f'#include "k.h"\nint main(void) {{ return {call}; }}\n')
    run("cc", "app.c", "-ldl", "-pthread")
    monkeypatch.setenv("MOCK_DEVICES", target)
    _, symbol, *_, threads = run("./a.out").split()
    [entry] = [entry for case in plan["cases"] for entry in case["entry_points"] if entry["symbol"] == symbol]
    hidden = [("by_value", parameter["bits"] // 8) for parameter in entry["parameters"][len(expected) :]]
    monkeypatch.setenv("MOCK_PARAMETERS", str(len(entry["parameters"])))
    _, *passed = run("./a.out").splitlines()

    notes = run(require("llvm-readelf-22", "llvm-readelf"), "--notes", f"k.{target}.hsaco")
    [kernel] = [text for text in re.split(r"\n  - \.", notes) if f" {symbol}.kd\n" in text]
    assert re.search(rf"\.max_flat_workgroup_size: +{threads}\n", kernel)
    declared = re.findall(r"\.size: +(\d+)\s+\.value_kind: +(global_buffer|by_value)", kernel)
    received = [
        (kind == "global_buffer", int(word).to_bytes(8, "little")[: int(size)])
        for (size, kind), word in zip(declared, passed, strict=True)
    ]
    assert received[: len(expected)] == expected
    assert [(kind, int(size)) for size, kind in declared[len(expected) :]] == hidden
