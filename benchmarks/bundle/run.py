"""Times step.py on an NVIDIA GPU: from an empty Triton cache, and from a bundle with no compiler in reach."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

STEP = Path(__file__).resolve().with_name("step.py")
BRIDGE = STEP.parents[2] / "python"
ROWS = {
    "first": "First step, ms",
    "second": "Second step, ms",
    "launch": "The host's time for a launch, µs",
    "loss": "Loss",
    "gradient": "Norm of a weight's gradient",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("sources", type=Path, help="the folder that benchmarks/field/prepare.py has filled")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = os.pathsep.join(map(str, [BRIDGE, options.sources.resolve()]))
        common = os.environ | {"PYTHONPATH": paths, "TRITON_CACHE_DIR": f"{folder}/cache"}

        def run(*words: str | Path, **environment: str) -> str:
            command = [sys.executable, *map(str, words)]
            return subprocess.check_output(command, env=common | environment, text=True)

        bridge, bundle = ("-m", "tritonc_capture"), f"{folder}/bundle"
        triton = json.loads(run(STEP))
        run(*bridge, "--record", bundle, STEP)
        run(*bridge, "--build", bundle, "--tritonc", options.tritonc)
        served = json.loads(run(*bridge, "--bundle", bundle, STEP, PATH="", TRITON_CACHE_DIR=f"{folder}/empty"))
    print("| | Triton | Bundle |\n|---|---|---|")
    for key, title in ROWS.items():
        print(f"| {title} | {triton[key]:.5g} | {served[key]:.5g} |")


if __name__ == "__main__":
    main()
