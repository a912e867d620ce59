//! Compiles the kernels into a static library. TRITONC names the compiler, and TRITONC_TARGETS what to build for.

use std::{env, path::Path, process::Command};

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

fn setting(name: &str, default: &str) -> String {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).unwrap_or(default.into())
}

fn main() {
    let out = env::var("OUT_DIR").unwrap();
    let (tritonc, cc) = (setting("TRITONC", "tritonc"), setting("CC", "cc"));
    let targets = setting("TRITONC_TARGETS", "cpu");
    let mut objects = Vec::new();
    for name in ["vector_add", "rms_norm"] {
        let folder = Path::new("..").join(name);
        println!("cargo:rerun-if-changed={}", folder.display());
        run(Command::new(&tritonc)
            .arg(folder.join(format!("{name}.tri")))
            .args(["--target", &targets, "--tune=never", "--bindings=rust", "--out-path", &out]));
        // With several back ends, this macro says which one the plain names stand for.
        let flags = ["-O2", "-fPIC", "-DTRITONC_BACKEND=cpu", "-c"];
        run(Command::new(&cc).args(flags).arg(format!("{name}.c")).current_dir(&out));
        objects.extend([format!("{name}.o"), format!("{name}.cpu.o")]);
    }
    run(Command::new("ar").args(["rcs", "libkernels.a"]).args(objects).current_dir(&out));
    println!("cargo:rustc-link-search={out}");
    println!("cargo:rustc-link-lib=static=kernels");
}
