"""Module-level code means what it means in CPython, or tritonc asks for `-D`."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

import pytest
from random_modules import HOST, compare
from support import PRELUDE, Tritonc, run

RUN = ["run", "k.py", "-d", "interpreter", "-g", "1"]

# Each line is a module that sets V, with | between its lines.
KNOWN = """
A = [1]; B = A; B += [2]; V = A
A = (1,); B = A; B += (2,); V = A, B
N = 1|def f(n=N): return n|N = 2|V = f(), f(N)
N = 1|del N|try:| V = N|except NameError:| V = 2
V = [f() for f in [lambda: i for i in range(3)]]
z = zip([1, 2], [3, 4]); V = list(z), list(z)
D = {}; keys = D.keys(); D['a'] = 1; V = len(keys), list(keys), 'a' in keys
L = [1, 2, 3, 4]|for x in L: L.remove(x)|V = L
V = [1] == (1,), {1, 20} == {20, 1}, [] is [], {(1,): 2}[(1.0,)], 2**53 + 1 == 2.0**53, 10**30 / 7
V = [y := 5, [y := y + x for x in (1, 2)], y]
V = sorted({'b', 'a'}), list({4, 2}), sum({10, 20}), min([3, 1, 2], key=lambda x: -x), round(250, -2)
V = '%d-%s' % (1, 'a'), 'a b  c'.split(None, 1), 'a.b.c'.rpartition('.'), int('1_0'), int('-0x1f', 16), hex(255)
class A: n = 1|class B(A): pass|class C(A): n = 2|class D(B, C): pass|V = D.n
class C:| n: int = 1|c = C(); C.n = 5; V = c.n, c == C()
class C:| def __len__(self): return 0| def __getattr__(self, name): return name|V = bool(C()), C().x
class C:| def __setattr__(self, name, value): object.__setattr__(self, name, 2 * value)|c = C(); c.n = 2; V = c.n
class B:| seen = []| def __init_subclass__(cls): B.seen.append(cls.__name__)|class C(B): pass|V = B.seen
def tag(cls):| cls.n = 2| return cls|@tag|class C: n = 1|V = C.n
R = {}|def add(f):| R[f.__name__] = f| return f|@add|def one(): return 1|V = list(R)
def f(): f.calls += 1|f.calls = 0; f(); f(); V = f.calls
L = []|def info(x): L.append(x)|info(1); V = L
class Mine(ValueError): pass|try:| raise Mine(3)|except KeyError: V = 1|except ValueError as e: V = e.args
L = []|def f():| try: return 1 // 0| finally: L.append(1)|try: f()|except ArithmeticError: V = L
import contextlib|V = 1|with contextlib.suppress(KeyError):| V = 2| {}[0]| V = 3
from dataclasses import *|@dataclass(frozen=True)|class C:| a: int| b: int = field(default=2)|\
V = replace(C(1), b=3), C(1) == C(1), asdict(C(0))
import enum|class E(enum.Enum): A = 0; B = enum.auto(); C = 0|\
V = E.A == 0, bool(E.A), E.C.name, len(E), E(1), str(E['B'])
import enum|class E(str, enum.Enum): A = 'x'|V = E.A == 'x', [e.value for e in E], isinstance(E.A, E)
import enum|class F(enum.Flag): A = enum.auto(); B = enum.auto()|V = F.A in F.B, (~F.A).value, F.A == 1
from typing import NamedTuple|class T(NamedTuple):| a: int| b: int = 2|V = T(1)._replace(a=3), T._fields
import collections|D = collections.defaultdict(list); D['a'].append(1); D['b']; V = dict(D)
import types|S = types.SimpleNamespace(a=1); vars(S)['a'] = 2; V = S.a
import itertools|V = list(itertools.islice(itertools.cycle('ab'), 1, 4)), list(itertools.accumulate([1, 2, 3]))
import os|os.environ['TRITONC_A'] = '2'; V = os.getenv('TRITONC_A'), os.environ.get('TRITONC_B', '3')
import shared, patch|V = shared.N, shared.get()
from shared import *|V = N, 'hidden' in globals()
try:| import refuses| V = 1|except ImportError: V = 2
import host|L = [1]; M = L if host.yes else []; print(len(M)); V = L
import host|L = [1]; print(host.seven, len(L), L[0]); V = L
import host|L = [1]|if host.yes: M = L|else: M = L|M.append(2); V = L
import host|L = [1]|def f():| host.log.info('%s', L)| return len(L)|V = f()
import sys|sys.path.insert(0, 'other')|import shared|V = shared.N
import os, sys|sys.path[:0] = [os.path.join(os.path.dirname(os.path.abspath(__file__)), 'other')]|\
from shared import N as V
import pathlib, sys|sys.path = [str(pathlib.Path(__file__).resolve().parents[0] / 'other')]|\
from shared import N as V
import sys, shared|sys.path.insert(0, 'other')|from shared import N as V
import shared|__import__('patch')|V = shared.N
import importlib.util, shared|V = importlib.util.find_spec('patch') is None, shared.N
import package|V = hasattr(package, 'part'), package.other|import package.other|V += (package.other == 1,)
class A:| __n = 1| def f(self): return f'{self.__n}'|class B(A): __n = 2|V = B().f(), B._B__n, hasattr(B, '__n')
class A:| def __add__(self, other): return 1|class B(A):| def __radd__(self, other): return 2|V = A() + B()
x = 'a'|V = f'{x=}', '\\N{BULLET}' == '\\u2022', hasattr(1, 'value')
e = 1|try: int(float('inf'))|except OverflowError as e: pass|V = 'e' in globals()
from collections import OrderedDict as O|A, B = O(a=1, b=2), O(b=2, a=1)|\
V = A == B, A != B, A == dict(B), repr(A)[:12], O(), isinstance({}, O), isinstance(A, dict), type(A) is dict, {**A}
from collections import OrderedDict as O|A = O.fromkeys('abc', 0); A.move_to_end('a'); A.move_to_end('c', last=False)|\
V = list(A.copy()), list(reversed(A)), A.popitem(), A.popitem(False), list(A.__or__({'z': 1}).items())
N = 1|def f():| try: x = N| except UnboundLocalError: x = 2| N = 3| return x|V = f()
N = 1|def f():| N += 1|try: V = f()|except NameError: V = 2
N = 1|def f():| global N| try: N += 1| finally: pass|f(); V = N
V = []|for k in ([1], {1}, (1, {}), (1,), frozenset([1])):| try: V.append(len({k: 1}))| except TypeError: V.append(0)
try: V = {}.get([1], 1)|except TypeError: V = 2
def autotune(n): return lambda f: n|V = autotune(3)(len)
def f(x):| y = [x,|0, '''|#''', f'{")"}']  # (|# ]| return y \\|+ [1]|V = len(f(2))
\u00b5 = 1; \u03bc = 2; \ufb01t = 3; fit += 1; \uff2e = 5; V = \u00b5, \ufb01t, N, \uff4cen('ab')
class C: e\u0301 = 1|def f(\u00b5): return \u03bc|C.\u00e9 = 2; V = C.e\u0301, f(\u03bc=3), hasattr(C, 'e\u0301')
V = []|x: V.append(1) = 1|def f(x: V.append(2), *y: V.append(3)) -> V.append(4): z: V.append(5) = 1|f(1)
from __future__ import annotations|V = []|x: V.append(1) = 1|def f(x: V.append(2)) -> V.append(3): pass
V = 1|x: (V := V + 1) = 0|def f() -> (V := V * 3): pass
import collections|D = collections.defaultdict(int)|def f(x: D['a']) -> D['b']: pass|V = list(D)
V = []|class C:| def __class_getitem__(cls, x): V.append(x)|def f(x: C[1]): pass|y: C[2]
V = []|class C:| def __repr__(self): return V.append(1) or ''|print(C(), [C()], 'a')
import copy|class C:| def __copy__(self): return 1| def __getstate__(self): return {}|V = copy.copy(C())
import abc|class A(abc.ABC): pass|class B(A): pass|V = issubclass(A, B), isinstance(B(), A), isinstance(1, A)
import inspect|N = 1|def f(): return inspect.currentframe().f_back.f_globals.get('__name__')|f(); V = N
import inspect|N = 1|def f(): pass|print(inspect.getmodule(f).__name__); V = N
V = []|class C:| @property| def p(self): V.append(1)|c = C()|def f() -> c.p: pass|c.p.x: int
try:| def f(x: Missing): pass| V = 1|except NameError: V = 2
import typing|L = [1]|class C:| def f(self): L.append(2)|def g(c: typing.Optional[C]) -> C.f: pass|V = L
class A:| def __eq__(self, other): return True|a = A()|\
V = a != None, None != a, None in [a], a in [None], [a] != [None], (a,).count(None), [None].index(a)
class A:| def __eq__(self, other): return True|class B:| def __ne__(self, other): return 5|V = A() != B(), B() != A()
L = []|class A:| def __eq__(self, other): L.append(1); return NotImplemented|a = A()|V = a == a, a != a, a != 1, L
class A:| def __eq__(self, other): return False|a, x = A(), float('nan')|V = [a] == [a], a in [a], (x,) == (x,), a != a
class A:| def __eq__(self, other): return type(self).__name__|class B(A): pass|V = A() == B(), B() == A()
class A:| def __lt__(self, other): return True| def __le__(self, other): return False|V = [A()] <= [A()], [A()] > [A()]
class A:| def __init__(self, n): self.n = n| def __lt__(self, other): return NotImplemented|\
 def __gt__(self, other): return self.n > other.n|V = [a.n for a in sorted([A(1), A(3), A(2)])]
class A:| def __init__(self, n): self.n = n| def __eq__(self, other): return True|\
 def __lt__(self, other): return self.n < other.n|V = min([3, 1, 2], key=A)
class A:| def __iadd__(self, other): return NotImplemented| def __add__(self, other): return 2|V = A(); V += 1
class A:| def __rmod__(self, other): return 1| def __str__(self): return 'a'|V = '%s' % A(), 2 % A()
import enum|class E(enum.IntEnum):| A = 1| def __neg__(self): return 7| def __abs__(self): return 8|\
 def __floor__(self): return 9|import math|V = -E.A, abs(E.A), math.floor(E.A), math.ceil(E.A)
class A:| def __iter__(self): return iter([1, 2])| def __reversed__(self): return iter([7])|\
 def __round__(self, n=0): return n| def __rdivmod__(self, x): return x| def __pow__(self, x, m=None): return m|\
V = list(reversed(A())), round(A(), 2), round(A()), divmod(3, A()), pow(A(), 2, 5)
class D:| def __get__(self, o, t): return vars(o)['x'] + 1| def __set__(self, o, x): vars(o)['x'] = x|\
 def __delete__(self, o): vars(o)['x'] = 10|class C: x = D()|c = C(); c.x = 1; V = [c.x]; del c.x; V += [c.x]
class C:| @property| def x(self): return self.y.z| y = None| def __getattr__(self, name): return name|V = C().x
from typing import NamedTuple|class T(NamedTuple):| a: int| def __lt__(s, o): return s.a > o.a|\
 def __iter__(s): return iter([7])|V = [t.a for t in sorted([T(1), T(2)])], T(1) > T(2), [*T(1)]
import enum|class E(enum.IntEnum):| A = 1; B = 2| def __lt__(s, o): return s.value > o.value|V = E.A > E.B, abs(E.A)
class A:| def __call__(s): return 1| def __getattr__(s, name): return list|a = A(); a.__call__ = int; V = [a()]|\
try: V += [-a]|except TypeError: V += [2]
import dataclasses|@dataclasses.dataclass|class A: n: int|try: V = len({A(1)})|except TypeError: V = 0
class A: __slots__ = 'a',|class B(A): pass|A().a = B().b = 1|try: A().b = V = 1|except AttributeError: V = 2
V = []|def d(n):| V.append(n)| return lambda f: f|\
@d(1)|def f(x=V.append(2)) -> V.append(3): pass|@d(4)|class C: V += [5]
import importlib, shared|def load(name): importlib.import_module(name)|try: load('host')|finally: V = shared.N
"""

# Each depends on the module `host`, which tritonc does not see, or on something else that only CPython knows.
UNKNOWN = """
V = [1]; host.poke(V)
V = [1]; B = V if host.yes else []; B.append(2)
V = host.seven or True
V = B = [1]|try: B = host.fail()|except ValueError: pass|B.append(2)
V = B = [1]|try: host.fail(); B = []|except ValueError: pass|B.append(2)
V = 1|def f():| global V| V = host.seven|host.call(f)
V = 1|exec('V = 2')
V = 1|globals()[host.same('V')] = 2
V = 1|match 2:| case V: pass
V = 1|try:| host.fail()| V = 2|except ValueError: pass
seven = 1|from host import *|V = seven
if host.no: N = 1|V = 'N' in globals()
@host.same|def f(): return 1|V = f()
try: from host import same|except ImportError:| def same(x): return 0|V = same(1)
try:| import needs_host| V = 1|except ImportError: V = 2
class C(metaclass=host.same(type)): n = 1|V = C.n
import os|os.environ['TRITONC_A'] = str(host.seven); V = os.getenv('TRITONC_A')
import os|if host.yes: os.environ['TRITONC_A'] = '1'|V = os.getenv('TRITONC_A')
V = list({'a', 'b', 'c'})
V = len('\u00e9')
V = hasattr('', 'title')
import sys|sys.path.insert(0, host.same('other'))|import shared|V = shared.N
import sys, types|sys.modules['shared'] = types.SimpleNamespace(N=5)|import shared|V = shared.N
import shared|def f():| host.same(1)| import patch|f()|V = shared.N
import shared|for i in range(host.seven): import package.part|V = shared.N
def f():| host.same(1)| import shared| shared.N = 5|f()|import shared|V = shared.N
import shared|def f(): import patch|host.call(f)|V = shared.N
import shared|from unittest import mock|mock.patch('shared.N', 2).start()|V = shared.N
from unittest.mock import patch|patch('shared.N', 2).start()|from shared import N as V
import shared, unittest.mock|with unittest.mock.patch.multiple('shared', N=2): V = shared.get()
V = 1|from unittest import mock|mock.patch(f'{__name__}.V', 2).start()
import importlib, shared|importlib.import_module(host.same('patch'))|V = shared.N
import importlib, shared|for i in range(host.seven): importlib.import_module('patch')|V = shared.N
import importlib|importlib.import_module(host.same('patch'))|import shared|V = shared.N
import importlib, shared|def load(name): importlib.import_module(name)|load(host.same('patch'))|V = shared.N
from unittest import mock|mock.patch(host.same('shared.N'), 2).start()|from shared import N as V
from unittest import mock|mock.patch(host.same('shared.get'), list).start()|import shared|V = shared.get()
from unittest import mock|def f(): mock.patch(host.same('shared.N'), 2).start()|f()|import shared|V = shared.N
import sys, types|sys.modules[host.same('shared')] = types.SimpleNamespace(N=5)|import shared|V = shared.N
import sys, types|sys.modules['package.part'] = types.SimpleNamespace(apply=5)|from package.part import apply as V
V = []|def f() -> host.poke(V): pass
V = 1|def f(x=(V := host.seven)): pass
V = []|if host.yes:| for i in range(host.seven): x: V.append(1) = 1
V = []|for i in range(host.seven):| def f() -> V.append(1): pass
V = []|class C:| def __class_getitem__(cls, x): V.append(x)|C[host.seven]
import dataclasses|@dataclasses.dataclass(frozen=True)|class A: n: int|\
class B(A):| def __eq__(self, other): return True| def __hash__(self): return 0|V = len({B(1), B(2)})
def f(x=1): return x|f.__defaults__ = (2,)|V = f()
import importlib, shared|def load(): importlib.import_module(host.same('pa') + 'tch')|load()|V = shared.N
import importlib, shared|def a(n): importlib.import_module(n + 'ch')|def b(): a(host.same('pat'))|b()|V = shared.N
import importlib, shared|def load(): importlib.import_module(host.same('patch'))|\
load(); shared.N = 1|load()|V = shared.N
import importlib.util as u, shared|s = u.find_spec('patch'); s.loader.exec_module(u.module_from_spec(s))|V = shared.N
import importlib, shared|class L:| def load(self, n): importlib.import_module(n)|\
L().load(host.same('patch'))|V = shared.N
import shared, package.loader|package.loader.load(host.same('part'))|V = shared.N
import runpy, shared|runpy.run_module('patch')|V = shared.N
from runpy import run_path|import shared|run_path('patch.py')|V = shared.N
import importlib, patch, shared|shared.N = 1|importlib.reload(patch)|V = shared.N
import pkgutil, package, shared|for m in pkgutil.walk_packages(package.__path__, 'package.'): pass|V = shared.N
import pkgutil, shared|pkgutil.resolve_name('shared').N = 2|V = shared.N
import importlib, shared|importlib.import_module('shared').N = host.seven|V = shared.N
import inspect|V = 1|def f(): inspect.currentframe().f_back.f_globals['V'] = 2|f()
import sys|V = 1|def f(): sys._getframe(1).f_globals.update(V=2)|f()
import inspect|V = 1|def f():| g = inspect.stack()[1][0].f_globals| g['V'] = 2|f()
import inspect, shared|inspect.getmodule(shared.get).N = 2|V = shared.N
import inspect|V = 1|def f(): pass|m = inspect.getmodule(f); m.V = 2
import copy|class C:| n = 1| def __getstate__(self): return {'n': 2}|V = copy.copy(C()).n
import copy|class C:| def __setstate__(self, state): self.n = 2|c = C(); c.n = 1|V = copy.deepcopy([c])[0].n
import copy|class C:| def __reduce__(self): return int, (5,)|V = isinstance(copy.copy(C()), int)
import abc|class A(abc.ABC): pass|class B(A): pass|class C: pass|B.register(C)|V = issubclass(C, A)
import abc|class A(metaclass=abc.ABCMeta): pass|A.register(int)|V = isinstance(1, A)
import abc|class A(abc.ABC):| @classmethod| def __subclasshook__(cls, other): return True|V = isinstance(1, A)
import os|os.environb[b'TRITONC_A'] = b'5'|V = os.getenv('TRITONC_A')
import os|os.environb.update({b'TRITONC_A': b'5'})|V = os.getenv('TRITONC_A')
V = []|class C:| def __repr__(self): return V.append(1) or ''|print(host.seven, [C()])
V = []|class C:| def write(self, text): V.append(text)|print(1, file=C())
"""


def write_files(code: str) -> None:
    Path("shared.py").write_text("__all__ = ['N']\nN = hidden = 1\ndef get(): return N\n")
    Path("patch.py").write_text("import shared\nshared.N = 2\n")
    Path("refuses.py").write_text("raise ImportError('no')\n")
    Path("needs_host.py").write_text("import host\n")
    for folder in ("site", "other", "package"):
        Path(folder).mkdir()
    Path("other/shared.py").write_text("N = 9\n")
    Path("package/__init__.py").write_text("other = 1\n")
    Path("package/other.py").touch()
    Path("package/loader.py").write_text("def load(name):\n    __import__('package.' + name)\n")
    Path("package/part.py").write_text("def apply():\n    import patch\napply()\n")
    Path("site/host.py").write_text(HOST + "import logging\nlog = logging.getLogger()\n")
    Path("case.py").write_text(code.replace("|", "\n") + "\nTEXT = repr(V)\n", encoding="utf-8")
    Path("k.py").write_text("from case import TEXT\n@triton.jit\ndef k():\n    tl.static_print(TEXT)\n")


def run_cpython() -> str:
    return run(sys.executable, "-Bc", "import sys; sys.path += ['site']; import case; print(case.TEXT)").splitlines()[
        -1
    ]


@pytest.mark.parametrize("code", KNOWN.strip().splitlines())
def test_the_value_is_cpythons(tritonc: Tritonc, code: str) -> None:
    write_files(code)
    assert re.findall("note: (.*)", tritonc(*RUN)) == [run_cpython()]


@pytest.mark.parametrize("code", UNKNOWN.strip().splitlines())
def test_an_unknown_value_is_asked_for(tritonc: Tritonc, code: str) -> None:
    write_files("import host|" + code)
    run_cpython()
    assert "`-D TEXT=VALUE`" in tritonc(*RUN, status=1)
    assert "note: 5" in tritonc(*RUN, "-DV=5")


def test_random_modules(executable: Path) -> None:
    counts, faults = compare(executable, range(240))
    assert not faults, faults[0]
    assert counts["right among host code"] > counts["unknown among host code"] > 0


def test_versions_are_ordered_as_packaging_does(tritonc: Tritonc) -> None:
    code = """from packaging.version import InvalidVersion, parse
texts = "3.9 3.9.0 v3.9.0.0 3.9.0rc1 3.9.0-RC.2 3.9c2 3.9.0a0 3.9.0.alpha1.dev3 3.9b 3.9.0.dev0 3.9.0.post1 3.9-1"
texts += " 3.9rev 3.9.0.post1.dev2 3.9.0+git1a 3.9.0+7 3.9.0+cu128.07 3.9.0.1 3.10 1!0.1 3.9. 3.9x 3.9+ rc1"
A = []
for text in texts.split():
    try: A.append(parse(text))
    except InvalidVersion: pass
V = [(str(a), a.release, a.micro, a.pre, a.post, a.dev, a.is_prerelease, a.base_version) for a in A], len(set(A))
V += tuple([(sum([a < b for b in A]), sum([a == b for b in A]), sum([a >= b for b in A])) for a in A])"""
    write_files(code)
    assert re.findall("note: (.*)", tritonc(*RUN)) == [run_cpython()]


def write_kernel(before: str, value: str, path: str = "k.py") -> None:
    Path(path).write_text(f"{PRELUDE}{before}\n@triton.jit\ndef k():\n    tl.static_print({value})\n")


def test_modules_can_tell_a_constexpr_from_its_value(tritonc: Tritonc) -> None:
    code = """
import enum
class E(enum.Enum): A = 1
C, M = tl.constexpr(3), tl.constexpr(E.A)
V = [isinstance(x, tl.constexpr) for x in (C, C + 1, C.value, 3)], isinstance(C, int), M.value is E.A, M.value.name
"""
    write_kernel(code + "V = str(V)", "V, isinstance(C, int), isinstance(C, tl.constexpr), M == E.A")
    assert "note: ([True, True, False, False], False, True, 'A') True False True" in tritonc(*RUN)


def test_a_wrapped_none_is_none_only_in_a_kernel(tritonc: Tritonc) -> None:
    Path("k.py").write_text(f"""{PRELUDE}C = tl.constexpr(None)
T = (C, 1)
V = str([C is None, C == None, C != None, C.value is None, bool(C), isinstance(C, tl.constexpr)])
@triton.jit
def j(D: tl.constexpr = C):
    return D is None
@triton.jit
def k(D: tl.constexpr = C):
    tl.static_print(V, C is None, D is None, T[0] is None, j(), j(*T[:1]))
""")
    assert "note: [False, True, False, True, False, True] True True True True True" in tritonc(*RUN)


@pytest.mark.parametrize(
    ("imports", "name"), [("from modes import Mode", "Mode"), ("import modes", "modes.Mode")], ids=["named", "dotted"]
)
def test_a_member_of_an_enum_stays_one(tritonc: Tritonc, imports: str, name: str) -> None:
    Path("modes.py").write_text("import enum\nclass Mode(enum.Enum):\n    A = 1\n    B = 2\n")
    Path("k.py").write_text(f"""{PRELUDE}{imports}
@triton.autotune([triton.Config({{"C": {name}.A}})], [])
@triton.heuristics({{"H": lambda args: {name}.B if args["C"] is {name}.A else None}})
@triton.jit
def k(C: tl.constexpr, H: tl.constexpr, D: tl.constexpr = {name}.A):
    tl.static_print(C == {name}.A, H.name, D is {name}.A, H in ({name}.A, 1), C != H)
@triton.jit
def j(M: tl.constexpr):
    tl.static_print(M == {name}.A)
""")
    assert "note: True B True False True" in tritonc(*RUN, "-n", "k")
    assert "note: True" in tritonc(*RUN, "-n", "j", "-s", f"{name}.A")
    assert "does not equal its value" in tritonc(*RUN, "-n", "j", "-s", "1", status=1)


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_any_line_ending_will_do(tritonc: Tritonc, ending: str) -> None:
    Path("lib.py").write_text("# one\ndef f():\n    # two\n    return 1 + \\\n  len('''\n''')\n", newline=ending)
    write_kernel("from lib import f", "f()")
    Path("k.py").write_text(Path("k.py").read_text(), newline=ending)
    assert "note: 2" in tritonc(*RUN)


@pytest.mark.parametrize("installed", [False, True])
def test_triton_under_a_vendors_name(tritonc: Tritonc, installed: bool) -> None:
    if installed:
        Path("forked/runtime").mkdir(parents=True)
        Path("forked/__init__.py").write_text("from ._C import jit, language\n")
        Path("forked/runtime/jit.py").touch()
    Path("lib.py").write_text("import forked as triton\nfrom forked.experimental.gluon import language as gl\n")
    write_kernel("from lib import gl", "gl.BlockedLayout([1], [32], [4], [0]).rank + 1")
    assert "note: 2" in tritonc(*RUN)


def test_a_module_of_ones_own_stays_itself_under_the_name_triton(tritonc: Tritonc) -> None:
    Path("own.py").write_text("N = 2\n")
    Path("lib.py").write_text("import own as triton\nN = triton.N\n")
    write_kernel("from lib import N", "N")
    assert "note: 2" in tritonc(*RUN)


def test_check_finds_a_member_in_a_class_that_only_an_annotation_names(tritonc: Tritonc) -> None:
    Path("lib.py").write_text("class Steps:\n    stride_t: int\n")
    source = f"{PRELUDE}from lib import Steps\n@triton.jit\ndef f(steps: Steps):\n    return steps.stride_t\n"
    Path("k.py").write_text(source)
    assert tritonc("check", "k.py") == "1 kernels, 0 with errors\n"
    Path("k.py").write_text(source.replace(".stride_t", ".stride_d"))
    assert "no tensor or type has an attribute `stride_d`" in tritonc("check", "k.py", status=1)


def test_a_name_in_another_encoding_is_refused(tritonc: Tritonc) -> None:
    Path("lib.py").write_text("# coding: latin-1\ncaf\u00e9 = 1\n", encoding="latin-1")
    message = subprocess.run([tritonc.path, "check", "lib.py"], capture_output=True, check=False).stderr
    assert b"lib.py:2:1: error: this name is not UTF-8" in message


@pytest.mark.parametrize("library", ["def f():| n = 1| n += += 1| return n", "N = 1|f = lambda: N|N += += 1"])
def test_a_syntax_error_in_an_import_is_not_passed_over(tritonc: Tritonc, library: str) -> None:
    Path("lib.py").write_text(library.replace("|", "\n") + "\n")
    write_kernel("from lib import f", "f()")
    assert re.search(r"lib.py:3:\d+: error: expected an expression", tritonc(*RUN, status=1))


def test_an_annotation_gives_the_type_that_it_had_at_the_definition(tritonc: Tritonc) -> None:
    Path("k.py").write_text(f"""{PRELUDE}import types
T, S = [tl.int8], types.SimpleNamespace(t=tl.int16)
@triton.jit
def k(a: T[0], b: S.t, p: tl.pointer_type(T[0])):
    tl.static_print(a.dtype, b.dtype, p.dtype)
T[0] = S.t = tl.int64
""")
    assert "note: int8 int16 pointer<int8>" in tritonc("k.py", "-t", "cpu")


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("", "tl.target_info.is_hip()"),
        ("HIP = tl.target_info.is_hip()", "HIP"),
        ("import torch", "torch.version.hip is not None"),
        ("@triton.constexpr_function\ndef late():\n    import lib\n    return lib.HIP", "late()"),
    ],
)
def test_each_target_gets_its_own_answer(tritonc: Tritonc, before: str, value: str) -> None:
    Path("lib.py").write_text("HIP = tl.target_info.is_hip()\n")
    write_kernel(before, f"{value}, tl.target_info.current_target().arch")
    notes = re.findall("note: (.*)", tritonc("k.py", "-t", "sm_80,gfx942"))
    assert sorted(notes) == ["False 80", "True gfx942"]


def test_a_variable_that_is_set_is_not_passed_over(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    write_kernel("import os\nHOME = os.getenv('PATH')\nN = int(os.environ.get('TRITONC_N', '1'))", "N")
    assert "note: 1" in tritonc("k.py", "-t", "cpu")
    monkeypatch.setenv("TRITONC_N", "2")
    assert "the environment variable `TRITONC_N` is set" in tritonc("k.py", "-t", "cpu", status=1)
    assert "note: 3" in tritonc(*RUN, "-DTRITONC_N=3")
    assert "note: 4" in tritonc(*RUN, "-DN=4")


def test_each_compile_finds_the_module_as_it_was_imported(tritonc: Tritonc) -> None:
    code = "L = []\n@triton.constexpr_function\ndef count():\n    L.append(0)\n    return len(L)\n"
    write_kernel(code + "@triton.jit\ndef j():\n    tl.static_print(count())", "count(), count()")
    assert re.findall("note: (.*)", tritonc("k.py", "-t", "cpu")) == ["1", "1 2"]


def test_a_decorators_arguments_are_those_at_the_definition(tritonc: Tritonc) -> None:
    Path("k.py").write_text(f"""{PRELUDE}SIZES, SCALE = [4], 2
@triton.autotune([triton.Config({{"N": size}}) for size in SIZES], [])
@triton.heuristics({{"M": lambda args: math.ceil(args["N"] / 3)}})
@triton.jit
def k(N: tl.constexpr, M: tl.constexpr, S: tl.constexpr = SCALE):
    tl.static_print(N, M, S, SCALE)
SIZES[0], SCALE = 8, 3
import math
""")
    assert "note: 4 2 2 3" in tritonc(*RUN)


def test_a_costly_statement_does_not_stop_the_others(tritonc: Tritonc) -> None:
    write_kernel("N = 3\nX = [0] * 10**9", "N")
    assert "note: 3" in tritonc(*RUN)


def test_a_sibling_does_not_shadow_an_absolute_import(tritonc: Tritonc) -> None:
    for folder in ("package", "library/tools"):
        Path(folder).mkdir(parents=True)
        Path(folder, "__init__.py").touch()
        Path(folder, "sizes.py").write_text("N = 1\n")
    Path("library/sizes.py").write_text("N = 2\n")
    Path("library/tools/inner.py").write_text("from sizes import N\nfrom own import M\n")
    Path("library/tools/own.py").write_text("M = 1\n")
    command = ["run", "package/k.py", "-I", "library", *RUN[2:]]
    write_kernel("import sizes\nfrom tools import inner", "sizes.N, inner.N", "package/k.py")
    assert "note: 2 2" in tritonc(*command)
    write_kernel("from tools.inner import M", "M", "package/k.py")
    assert "cannot find the module `own`" in tritonc(*command, status=1)


def test_a_package_runs_before_its_modules(tritonc: Tritonc) -> None:
    Path("package").mkdir()
    Path("package/__init__.py").write_text("from . import sizes\nsizes.N = 2\nfrom .k import k\n")
    Path("package/sizes.py").write_text("N = 1\n")
    write_kernel("from .sizes import N", "N", "package/k.py")
    assert "note: 2" in tritonc("run", "package/k.py", *RUN[2:])


def test_imported_and_generated_kernels_can_be_named(tritonc: Tritonc) -> None:
    write_kernel(
        "N = 3\ndef make(n):\n    @triton.jit\n    def j():\n        tl.static_print(n)\n    return j", "N", "lib.py"
    )
    Path("k.py").write_text("from lib import k as renamed, make\nN = 1\nmade = make(4)\n")
    assert "note: 3" in tritonc(*RUN, "-n", "renamed")
    assert "note: 4" in tritonc(*RUN, "-n", "made")


def test_only_an_unused_define_is_named(tritonc: Tritonc) -> None:
    write_kernel("BLOCK = 1", "FREE")
    output = tritonc(*RUN, "-DBLOCK=2", "-DFREE=3", "-DBLCOK=4")
    assert re.findall("warning: `-D (\\w+)` is not used.*`(\\w+)`", output) == [("BLCOK", "BLOCK")]
