#!/usr/bin/env python3
"""Unpacks into DIR the kernels that the workloads launch, from pinned releases on PyPI.

Nothing is installed or built. Kernel files are unmodified. The stubs around them answer as for one H100, so that each
package picks the configs that it would pick there.
"""

import argparse
from pathlib import Path

import core_packages
import more_packages

SETS = {"core": core_packages.RECIPES, "more": more_packages.RECIPES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("site", metavar="DIR", type=Path, help="where the sources go: outside the repository")
    parser.add_argument("--set", choices=SETS, help="only what this set of workloads needs")
    options = parser.parse_args()
    for name in [options.set] if options.set else SETS:
        for recipe in SETS[name]:
            package = recipe()
            package.write(options.site.resolve())
            print(f"{package.requirement}: {len(package.kept)} files, {len(package.stubs)} stubs")


if __name__ == "__main__":
    main()
