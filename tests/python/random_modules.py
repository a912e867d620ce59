"""Random Python modules, whose values tritonc must get as CPython does, or ask for with `-D`.

For a longer batch than the tests run: python3 tests/python/random_modules.py build/bin/tritonc --count 5000
"""

from __future__ import annotations

import argparse
import random
import re
import subprocess
import sys
import tempfile
import textwrap
import types
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A module that only CPython has. It does to its arguments whatever it can.
HOST = """
yes, no, seven = True, False, 7
kept = []
def poke(x):
    if isinstance(x, list): x.append(9)
    elif isinstance(x, dict): x["a"] = 9
    else: x.n = 9
def poke_parts(items):
    for item in items: poke(item)
def call(f): return f()
def keep(f): kept.append(f); return f
def call_kept(): [f() for f in kept]
def same(x): return x
def fail(): raise ValueError("host")
"""

START = """
import copy, dataclasses, enum, functools, itertools, sys
import host
import {other} as other
i, j, k = 1, 2, 3
a, b, c = [1, 2], [3], [4, 5, 6]
d, e = dict(a=1, b=2), dict(a=3)
class P:
    n = 1
    shared = [0]
    def __init__(self, n=2): self.n, self.items = n, [n]
    def bump(self): self.n += 1; return self.n
    @classmethod
    def grow(cls): cls.n += 1
    @property
    def twice(self): return 2 * self.n
    @twice.setter
    def twice(self, value): self.n = value // 2
class Q(P):
    def bump(self): return super().bump() + 10
@dataclasses.dataclass
class R:
    n: int = 4
    items: list = dataclasses.field(default_factory=list)
    def __post_init__(self): self.n += 1
    def bump(self): self.items.append(self.n); return len(self.items)
class E(enum.Enum):
    X = enum.auto()
    Y = 5
    Z = enum.auto()
p, q = P(), Q(5)
nest = [a, [7]]
it = itertools.count()
def f(): return 1
def g(): return 2
def twice(function):
    @functools.wraps(function)
    def wrapper(): return 2 * function()
    return wrapper
"""

OTHER = "n = 1\nitems = [1]\ndef get(): return n\ndef put(value):\n    global n\n    n = value\n"

# Each <kind> is replaced by one of its entries. Those with `host` are only for some modules.
GRAMMAR = {
    "i": ["i", "j", "k"],
    "a": ["a", "b", "c"],
    "d": ["d", "e"],
    "p": ["p", "q"],
    "f": ["f", "g"],
    "key": ["'a'", "'b'", "'c'"],
    "digit": list("0123456"),
    "list": ["<a>", "<a>", "<a>", "nest[0]", "nest[-1]", "<p>.items", "P.shared", "other.items"],
    "new list": """[<int>, <int>] ; <list> ; <list> ; <list>[:] ; <list> + [<int>] ; list(<list>) ; sorted(<list>)
        copy.deepcopy(nest)[0] ; copy.copy(nest)[0] ; [x + <i> for x in <list> if x % 2] ; list(<d>.values())
        <list> if <test> else <list> ; <list> or <list> ; max(<list>, <list>) ; host.same(<list>)
        [x * y for x, y in zip(<list>, <list>)] ; sorted(set(<list>) | {<int>})""",
    "int": """<digit> ; <digit> ; <i> ; <i> ; len(<list>) ; sum(<list>) ; <d>.get(<key>, 0) ; <p>.n ; P.n ; Q.n
        <f>() ; next(it, 0) ; <p>.bump() ; (<int> + <int>) ; (<int> * <digit> % 11) ; (-<int> // 2) ; other.n
        other.get() ; E.Z.value ; (<int> if <test> else <int>) ; (<int> or <int>) ; <d>.setdefault(<key>, <int>)
        getattr(<p>, 'extra', 0) ; host.seven ; host.call(<f>) ; int(<test>) ; max(<list>, default=0)""",
    "test": """<int> < <int> ; <list> == <list> ; <list> is <list> ; <key> in <d> ; <int> in <list> ; p == q
        hasattr(<p>, 'extra') ; isinstance(<p>, Q) ; E.X == 1 ; bool(<list>) ; host.yes ; host.no ; host.yes
        (<test> and <test>) ; (<test> or <test>) ; (not <test>) ; 'late' in globals()""",
    "simple": """<i> = <int> ; <i> += <int> ; <i>, <i> = <int>, <int> ; <a> = <new list> ; <a> = <new list>
        <a> += [<int>] ; <list>.append(<int>) ; <list>.reverse() ; <list>.sort(reverse=True) ; <list>[:1] = [<int>, 0]
        <list>.insert(1, <int>) ; del <list>[1:2] ; <i> = <list>.pop() ; <d>[<key>] = <int> ; <d> = <d>
        <d>.update(<d>) ; <d> |= {<key>: <int>} ; <d>.pop(<key>, 0) ; <d> = {**<d>, <key>: <int>} ; <p>.n = <int>
        <p>.extra = <int> ; <p> = <p> ; <p> = R(<int>) ; <p> = Q() ; <p>.items = <list> ; P.n = <int> ; Q.grow()
        <p>.twice = <int> ; setattr(<p>, 'n', <int>) ; nest[<digit> % 2] = <list> ; other.n = <int> ; other.put(<int>)
        globals()['<i>'] = <int> ; globals()['late'] = 1 ; setattr(sys.modules[__name__], '<i>', <int>) ; <f>()
        it = iter(<list>) ; it = (x + <i> for x in <list>) ; it = map(abs, <list>) ; <f> = lambda n=<i>: n + <i>
        <f> = <p>.bump ; <f> = functools.partial(len, <list>) ; <f> = twice(<f>) ; <i>, *<a> = 0, *<list>
        host.poke(<list>) ; host.poke(<d>) ; host.poke(<p>) ; host.poke(P) ; host.poke(other) ; host.poke_parts(nest)
        host.keep(<f>) ; host.call_kept() ; host.same(<list>).append(1) ; print(len(<list>), host.seven, end='')""",
    "statement": [
        *["<simple>"] * 14,
        "if <test>:\n<block>",
        "if <test>:\n<block>\nelse:\n<block>",
        "for x in range(<digit> % 3):\n<block>",
        "for x in nest:\n    x.append(<int>)",
        "try:\n<block>\n    <i> = <d>[<key>]\n<block>\nexcept LookupError:\n<block>",
        "try:\n<block>\n    host.fail()\n<block>\nexcept ValueError:\n<block>\nfinally:\n<block>",
    ],
    "top": [
        *["<statement>"] * 6,
        "<decorator>def <f>():\n    global i, j, k, a, b, c, d, e, p, q, f, g, it\n<block>\n    return <int>",
        "<decorator>def <f>(seen=<list>):\n    seen.append(1)\n    return len(seen)",
        "def make(n):\n    def step():\n        nonlocal n\n        n += 1\n        return n\n"
        "    return step\n<f> = make(<int>)",
        "def walk(items):\n    for item in items:\n        if item % 3:\n            yield item + <i>\n"
        "it = walk(<list>)",
    ],
    "decorator": ["", "", "", "@twice\n", "@functools.cache\n", "@host.keep\n"],
    "result": ["<int>", "<int>", "(i, j, k)", "<list>", "<list>", "<d>", "<test>"],
}
RESULTS = 3
# One run reports at most 20 errors.
MODULES_PER_RUN = 6


def expand(text: str, rng: random.Random, uses_host: bool, depth: int = 0) -> str:
    def choose(match: re.Match[str]) -> str:
        if match[1] == "block":
            lines = [expand("<statement>", rng, uses_host, depth + 1) for _ in range(rng.randint(1, 2))]
            return textwrap.indent("\n".join(lines), "    ")
        entries = GRAMMAR[match[1]]
        if isinstance(entries, str):
            entries = re.split(r" ; |\n +", entries)
        entries = [entry for entry in entries if uses_host or "host" not in entry]
        if depth > 4:
            entries = [entry for entry in entries if f"<{match[1]}>" not in entry and "<block>" not in entry]
        return expand(rng.choice(entries[:4] if depth > 7 else entries), rng, uses_host, depth + 1)

    return re.sub(r"<([a-z][a-z ]*)>", choose, text)


@dataclass(frozen=True)
class Module:
    name: str
    text: str
    uses_host: bool
    values: tuple[str, ...]


def run_in_cpython(name: str, text: str) -> dict[str, Any]:
    """Gives the module's names. It is stopped if it runs on and on."""
    sources = {"host": HOST, f"other_{name}": OTHER, name: text}
    steps = iter(range(20_000))

    def trace(*_: object) -> Any:
        if next(steps, None) is None:
            raise TimeoutError
        return trace

    earlier = sys.gettrace()
    try:
        for each, source in sources.items():
            module = sys.modules[each] = types.ModuleType(each)
            vars(module)["print"] = lambda *_, **__: None
            sys.settrace(trace)
            exec(source, vars(module))
        return vars(module)
    finally:
        sys.settrace(earlier)
        for each in sources:
            sys.modules.pop(each, None)


def generate(seed: int) -> Module:
    """A module that CPython can run."""
    rng, name, uses_host = random.Random(seed), f"m{seed}", seed % 2 == 1
    while True:
        lines = ["<top>"] * rng.randint(2, 10) + [f"V{index} = repr(<result>)" for index in range(RESULTS)]
        text = START.format(other=f"other_{name}") + expand("\n".join(lines), rng, uses_host) + "\n"
        try:
            names = run_in_cpython(name, text)
        except (LookupError, AttributeError, RecursionError, TimeoutError, ValueError):
            continue
        return Module(name, text, uses_host, tuple(names[f"V{index}"] for index in range(RESULTS)))


def evaluate(tritonc: Path, modules: list[Module]) -> dict[str, str]:
    """The values that kernels see, by "module.name". For each of the others, tritonc has asked for `-D`."""
    names = [f"{module.name}.V{index}" for module in modules for index in range(RESULTS)]
    kernel = "".join(f"import {module.name}\n" for module in modules) + "@triton.jit\ndef k():\n"
    kernel += "".join(f"    tl.static_print('{name}', {name})\n" for name in names)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.py").write_text(kernel)
        for module in modules:
            Path(folder, f"{module.name}.py").write_text(module.text)
            Path(folder, f"other_{module.name}.py").write_text(OTHER)
        command: list[Path | str] = [tritonc, "run", "k.py", "-d", "interpreter", "-g", "1"]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300).stderr
    values = dict(re.findall(r"(?m)^k\.py:\d+:\d+: note: (m\d+\.V\d) (.*)", output))
    asked = {f"{module}.{name}" for name, module in re.findall(r"`-D (V\d)=VALUE`.*\n.*'(m\d+)\.", output)}
    assert set(names) == set(values) | asked, output
    return values


def compare(tritonc: Path, seeds: range) -> tuple[Counter[str], list[str]]:
    """Counts the outcomes, and describes each value that is wrong, or unknown for no reason."""
    counts: Counter[str] = Counter()
    faults = []
    for start in range(0, len(seeds), MODULES_PER_RUN):
        modules = [generate(seed) for seed in seeds[start : start + MODULES_PER_RUN]]
        values = evaluate(tritonc, modules)
        for module in modules:
            for index, expected in enumerate(module.values):
                got = values.get(f"{module.name}.V{index}")
                outcome = "unknown" if got is None else "right" if got == expected else "wrong"
                counts[outcome + (" among host code" if module.uses_host else "")] += 1
                if outcome == "wrong" or (outcome == "unknown" and not module.uses_host):
                    code = module.text.partition("    return wrapper\n")[2]
                    faults.append(f"{module.name}: V{index} is {got}, but {expected} in CPython\n{code}")
    return counts, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    counts, faults = compare(options.tritonc.resolve(), range(options.first, options.first + options.count))
    print(*sorted(faults, key=len)[:10], dict(counts), sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
