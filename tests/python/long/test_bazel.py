"""The Bazel rule, under Debian's Bazel."""

from __future__ import annotations

import shutil
from pathlib import Path

from support import EXAMPLES, ROOT, Tritonc, require, run


def offline_flags() -> list[str]:
    """Debian's rules_cc is too new for its Bazel. The one that this Bazel would download forwards to native rules."""
    Path("rules_cc/cc").mkdir(parents=True)
    Path("rules_cc/WORKSPACE").touch()
    Path("rules_cc/cc/BUILD").touch()
    names = ["cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"]
    Path("rules_cc/cc/defs.bzl").write_text("".join(f"def {n}(**given):\n    native.{n}(**given)\n" for n in names))
    local = {"rules_cc": Path("rules_cc").resolve(), "rules_java": "/usr/share/bazel/rules/java"}
    return ["--experimental_repository_disable_download", *(f"--override_repository={n}={p}" for n, p in local.items())]


def test_the_example_builds_and_rebuilds(tritonc: Tritonc) -> None:
    project = Path("examples/other_builds")
    shutil.copytree(EXAMPLES / "other_builds", project, ignore=shutil.ignore_patterns("build", "bazel-*"))
    shutil.copytree(ROOT / "tools/bazel", "tools/bazel")
    bazel = ["env", f"TRITONC={tritonc.path}", require("bazel"), "--batch", f"--output_user_root={Path.cwd()}/cache"]
    bazel += ["run", "//:app", *offline_flags()]
    assert run(*bazel, cwd=project).endswith("3 6 9\n")
    (project / "lib/factors.py").write_text("import triton.language as tl\nFACTOR = tl.constexpr(5)\n")
    assert run(*bazel, cwd=project).endswith("5 10 15\n")
