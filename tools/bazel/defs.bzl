"""Builds Triton kernels into a C library."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _compile(ctx):
    arguments = ctx.actions.args()
    arguments.add("compile")
    arguments.add(ctx.file.src)
    arguments.add_joined("--target", ctx.attr.targets, join_with = ",")
    arguments.add("--config", ctx.file.config or "none")
    if ctx.file.tuned:
        arguments.add("--tuned-file", ctx.file.tuned)
    package = [ctx.label.workspace_root, ctx.label.package]
    for folder in ctx.attr.import_dirs:
        arguments.add("-I", "/".join([part for part in package + [folder] if part]))
    arguments.add("--out-path", ctx.outputs.outs[0].path[:-len(".h")])
    arguments.add_all(["--split", "--tune=never", "--no-cache"] + ctx.attr.options)
    ctx.actions.run(
        executable = ctx.file.compiler,
        arguments = [arguments],
        inputs = ctx.files.src + ctx.files.config + ctx.files.tuned + ctx.files.modules,
        outputs = ctx.outputs.outs,
        mnemonic = "Tritonc",
        progress_message = "Building Triton kernels " + ctx.file.src.short_path,
        # For --action_env=CUDA_HOME.
        use_default_shell_env = True,
    )

_tritonc_compile = rule(
    implementation = _compile,
    attrs = {
        "src": attr.label(allow_single_file = True, mandatory = True),
        "targets": attr.string_list(allow_empty = False, mandatory = True),
        "config": attr.label(allow_single_file = True),
        "tuned": attr.label(allow_single_file = True),
        "modules": attr.label_list(allow_files = True),
        "import_dirs": attr.string_list(),
        "options": attr.string_list(),
        "compiler": attr.label(allow_single_file = True, cfg = "exec"),
        "outs": attr.output_list(doc = "The header comes first."),
    },
)

def tritonc_library(
        name,
        src,
        targets,
        config = None,
        tuned = None,
        modules = [],
        import_dirs = [],
        options = [],
        compiler = "@tritonc//:tritonc",
        **kwargs):
    """A `cc_library` of the kernels in one source file. What depends on it can include STEM.h.

    Args:
      name: The library's name.
      src: The Triton source.
      targets: As for `--target`: `["sm_90", "gfx942", "cpu"]`.
      config: The config file, if there is one.
      tuned: The stored results of `tritonc tune`, if there are any.
      modules: Every file that the source imports.
      import_dirs: Folders to search for them, relative to this package.
      options: Further flags.
      compiler: The tritonc executable.
      **kwargs: For the `cc_library`.
    """
    folder = name + ".tritonc"
    prefix = folder + "/" + src.replace(":", "/").rpartition("/")[2].rsplit(".", 1)[0]
    objects = [prefix + "." + target + ".o" for target in targets if target in ("cpu", "aarch64")]
    sources = [prefix + ".c"] + objects
    _tritonc_compile(
        name = name + "_tritonc",
        src = src,
        targets = targets,
        config = config,
        tuned = tuned,
        modules = modules,
        import_dirs = import_dirs,
        options = options,
        compiler = compiler,
        outs = [prefix + ".h"] + sources,
    )
    openmp = bool(objects)
    cc_library(
        name = name,
        srcs = sources,
        hdrs = [prefix + ".h"],
        includes = [folder],
        local_defines = kwargs.pop("local_defines", []) + (["TRITONC_OPENMP"] if openmp else []),
        linkopts = kwargs.pop("linkopts", []) + ["-ldl", "-lm", "-pthread"] + (["-lgomp"] if openmp else []),
        **kwargs
    )
