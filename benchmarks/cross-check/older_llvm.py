"""Respells the LLVM IR of Triton 3.9 for LLVM 22 and the emulator."""

import re
import struct

import numpy as np

INFINITE = {"inf": "0x7FF0000000000000", "-inf": "0xFFF0000000000000", "qnan": "0x7FF8000000000000"}
PROXY_FENCE = 'call void asm sideeffect "fence.proxy.async;", ""()'
PAIR = r"(\{ ptr addrspace\(3\), i32 \} )%(\d+)"
REWRITES = {
    # It makes conversions to fp8 saturate. The emulator has no modes, and nothing overflows here.
    r".*call void @llvm\.amdgcn\.s\.setreg\(i32 1473, i32 1\).*": "",
    # A later LLVM counts the loads between marks. Here each wait is for all of them.
    r"load\.async\.lds": "load.lds",
    r".*@llvm\.amdgcn\.asyncmark\(.*|declare .*@llvm\.amdgcn\.wait\.asyncmark.*": "",
    # libdevice asks whether to flush denormals, which LLVM's back end would answer.
    r"= (tail )?call i32 @__nvvm_reflect\([^)]*\)( #\d+)?": "= add i32 0, 1",
    # Against the PTX manual, the warps of a group run different copies of this.
    r".*call void @llvm\.nvvm\.setmaxnreg.*": "",
    # TMA overwrites the word that held the address of tensor memory, with no proxy fence.
    r"(tcgen05\.alloc.*\n(?:.*\n){1,4}?.* = load i32, ptr addrspace\(3\).*\n)": rf"\1{PROXY_FENCE}\n",
    # A pair stands for its first member in a register.
    rf"(.*try_cancel.*\(){PAIR}, {PAIR}": (
        r"%first\3 = extractvalue \2%\3, 0\n%first\5 = extractvalue \4%\5, 0\n"
        r"\1ptr addrspace(3) %first\3, ptr addrspace(3) %first\5"
    ),
    r"\{ ptr addrspace\(3\), i32 \} \{ (ptr addrspace\(3\) [^{}]*), i32 0 \}(?=, \{|, i1)": r"\1",
    # LLVM 22 can still negate each factor.
    r"(wmma\.f32\.16x16x(32|4)\.\S+\()(<[^>]+>[^,]*), (<[^>]+>)": r"\1i1 false, \3, i1 false, \4",
    r"declare .*wmma\.f32\.16x16x(32|4)\..*": "",
}
WAIT = r"@llvm\.amdgcn\.wait\.asyncmark\(i16 \d+\)"


def as_double(match: re.Match[str]) -> str:
    """LLVM 22 takes any float as the bits of the double that equals it."""
    digits = match["bits"]
    if digits is None:
        return match["type"] + INFINITE[match["word"].lstrip("+")]
    if len(digits) == 4:
        return f"{match['type']}0x{'R' if 'bfloat' in match['type'] else 'H'}{digits}"
    value = float(np.frombuffer(bytes.fromhex(digits), f">f{len(digits) // 2}")[0])
    return f"{match['type']}0x{struct.pack('>d', value).hex().upper()}"


def as_exact_float(match: re.Match[str]) -> str:
    """A later LLVM prints the shortest decimal that rounds to an f32."""
    return f"0x{struct.pack('>d', float(np.float32(match[0]))).hex().upper()}"


def respell(text: str, chip: str) -> str:
    for old, new in REWRITES.items():
        text = re.sub(old, new, text)
    wait = "@llvm.amdgcn.s.wait.asynccnt(i16 0)" if chip == "gfx1250" else "@llvm.amdgcn.s.waitcnt(i32 3952)"
    text = re.sub(WAIT, wait, text)
    text = re.sub(r"(?P<type>\S+ )(?:f0x(?P<bits>[0-9A-F]+)|(?P<word>[-+]inf|\+qnan))\b", as_double, text)
    lines = text.splitlines()
    decimal = re.compile(r"(?<= )-?\d\.\d+e[-+]\d+")
    return "\n".join(decimal.sub(as_exact_float, line) if " float" in line else line for line in lines)
