"""Finds an installed tritonc."""

def _find(ctx):
    path = ctx.os.environ.get("TRITONC") or ctx.which("tritonc")
    if not path or not ctx.path(path).exists:
        fail("cannot find tritonc: put it on the PATH, or set TRITONC to its absolute path")
    ctx.symlink(path, "tritonc")
    ctx.file("BUILD.bazel", 'exports_files(["tritonc"])\n')

tritonc_repository = repository_rule(
    implementation = _find,
    doc = "A repository whose `:tritonc` is the executable that $TRITONC names, or else the one on the PATH.",
    environ = ["PATH", "TRITONC"],
    local = True,
)
