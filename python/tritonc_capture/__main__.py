"""Runs a PyTorch program, and writes config files for its Triton launches, checks them or serves them from a bundle."""

from __future__ import annotations

import argparse
import runpy
import shlex
import shutil
import sys
from pathlib import Path

from .records import BundleError

_MODES = {
    "check": "also run tritonc's build on copies, and compare",
    "time": "check, and time both builds on the GPU",
    "replace": "run tritonc's build in place of Triton's",
}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tritonc_capture", description=__doc__, allow_abbrev=False)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="where the config files go")
    parser.add_argument(
        "--function", action="append", default=[], metavar="NAME", help="also write a config for this host function"
    )
    mode = parser.add_mutually_exclusive_group()
    for name, meaning in _MODES.items():
        mode.add_argument(f"--{name}", dest="mode", action="store_const", const=name, help=meaning)
    mode.add_argument("--record", type=Path, metavar="DIR", help="add each launch to a bundle's folder")
    mode.add_argument("--build", type=Path, metavar="DIR", help="compile that folder's launches; takes no program")
    mode.add_argument("--bundle", type=Path, metavar="DIR", help="serve each launch from that build")
    parser.add_argument("--target", metavar="LIST", help="for --build (default: those that were recorded)")
    parser.add_argument("--fall-back", action="store_true", help="leave what the bundle lacks to Triton")
    parser.add_argument("--tritonc", default="tritonc", metavar="FILE", help="the compiler (default: on the PATH)")
    parser.add_argument("--flags", default="", metavar="TEXT", help="further options for tritonc")
    parser.add_argument("--device", metavar="NAME", help="launch with `tritonc run` on this device")
    parser.add_argument("--tolerance", type=float, metavar="X", help="as a share of an array's largest value")
    parser.add_argument("--first-config", action="store_true", help="skip Triton's autotuning")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="a module to run, and its arguments")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script to run, and its arguments")
    options = parser.parse_args()
    if options.target and not options.build:
        parser.error("--target goes with --build")
    if options.fall_back and not options.bundle:
        parser.error("--fall-back goes with --bundle")
    uses_bundle = options.record or options.build or options.bundle
    if uses_bundle and (options.output or options.device or options.tolerance or options.first_config):
        parser.error("-o, --device, --tolerance and --first-config cannot go with --record, --build or --bundle")
    if (options.mode or options.build) and not shutil.which(options.tritonc):
        parser.error(f"cannot find `{options.tritonc}`; name it with --tritonc")
    if options.build:
        if options.module or options.script:
            parser.error("--build runs no program")
        return options
    if not options.module and not options.script:
        parser.error("name a script, or a module with -m")
    if not options.module and not Path(options.script[0]).exists():
        parser.error(f"cannot find `{options.script[0]}`")
    if not (options.output or options.mode or uses_bundle):
        parser.error("give -o, --check, --time, --replace, --record, --build or --bundle")
    if options.function and not options.output:
        parser.error("--function needs -o")
    if options.mode == "time" and options.device:
        parser.error("--time needs the generated header, so it cannot go with --device")
    return options


def _run_program(options: argparse.Namespace) -> object:
    """Returns what the program exits with."""
    sys.argv = [*(options.module or []), *options.script]
    try:
        if options.module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.argv[0] = str(Path(sys.argv[0]).resolve())
            sys.path.insert(0, str(Path(sys.argv[0]).parent))
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        return stop.code
    return 0


def _use_bundle(options: argparse.Namespace, executable: str) -> object:
    try:
        if options.build:
            from .build import build

            targets = [name.strip() for name in options.target.split(",")] if options.target else []
            return 0 if build(options.build.resolve(), [executable, *shlex.split(options.flags)], targets) else 1
        from .bundle import record, serve

        if options.record:
            record(options.record)
        else:
            serve(options.bundle, options.fall_back)
    except (BundleError, OSError) as error:
        return f"tritonc_capture: error: {error}"
    return _run_program(options)


def main() -> object:
    options = _parse_arguments()
    executable = str(Path(shutil.which(options.tritonc) or options.tritonc).resolve())
    if options.record or options.build or options.bundle:
        return _use_bundle(options, executable)
    # These import PyTorch, which `--help` does not need.
    from . import hooks
    from .host import HostCapture
    from .runner import Runner
    from .session import Session

    output = options.output and options.output.resolve()
    mode = options.mode or "capture"
    session = Session(Runner(executable, options.device, shlex.split(options.flags)), mode, options.tolerance)
    hooks.install(session, options.first_config)
    host = HostCapture(options.function)
    if output:
        host.install()
    try:
        status = _run_program(options)
    finally:
        if output:
            session.write_configs(output)
        is_complete = not output or host.write(output)
        is_well = session.report() and is_complete
    return status or (0 if is_well else 1)


if __name__ == "__main__":
    raise SystemExit(main())
