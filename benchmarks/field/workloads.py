"""All workloads by set and by name, and the options that choose among them.

Results are comparable over time only while names, sizes and the order in which inputs are drawn stay as they are.
"""

import argparse
import re
import sys
from pathlib import Path

import core_workloads
import more_workloads

SETS = {"core": core_workloads.WORKLOADS, "more": more_workloads.WORKLOADS}
WORKLOADS = {name: workload for members in SETS.values() for name, workload in members.items()}
BRIDGE = Path(__file__).resolve().parents[2] / "python"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", type=Path, metavar="DIR", help="the folder that prepare.py wrote")
    parser.add_argument("--set", choices=SETS, help="only this set (default: both)")
    parser.add_argument("--only", default="", metavar="PATTERN", help="only the workloads whose names match")


def choose(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[str]:
    if not options.sources.is_dir():
        parser.error(f"`{options.sources}` is no folder; prepare.py writes it")
    names = [name for name in SETS.get(options.set, WORKLOADS) if re.search(options.only, name)]
    if not names:
        parser.error(f"no workload matches `{options.only}`")
    return names


def use_sources(folder: Path) -> None:
    """Makes the prepared packages and this checkout's bridge importable, ahead of any that are installed."""
    sys.path[1:1] = [str(folder.resolve()), str(BRIDGE)]
