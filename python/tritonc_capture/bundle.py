"""Records a program's Triton launches in a bundle's folder, and serves them from its library."""

from __future__ import annotations

import contextlib
import ctypes
import json
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton

from .constants import CaptureError
from .dispatch import Call, Dispatcher, bind
from .launch import Launch, Ones, describe
from .no_jit import forbid_compiling
from .records import FORMAT, LIBRARY_NAME, BundleError, Record, Variant
from .runner import native_target
from .snapshot import Use, whole_snapshot

# Of one variant, a run records only launches of this many sizes.
_MAX_SIZES = 64


@dataclass(frozen=True)
class _Request:
    """A launch, in each of the forms that a bundle may have it in."""

    launches: list[Launch]
    record: Record
    uses: list[Use]


class Bundle:
    def __init__(self, folder: Path | str) -> None:
        self._folder = Path(folder).resolve()
        self._library: Any = None
        self._index: dict[str, Any] = {"targets": [], "sizes": {}}
        self._recorded: dict[Variant, set[tuple[int, ...]]] = {}
        self._snapshots: dict[tuple[Any, ...], tuple[str, list[Use], Any]] = {}

    def load(self) -> None:
        path = self._folder / LIBRARY_NAME
        try:
            self._library = ctypes.CDLL(str(path))
            index = ctypes.c_char.in_dll(self._library, "tritonc_bundle_index")
        except (OSError, ValueError) as error:
            raise BundleError(f"cannot load the bundle; make it with --build: {error}") from error
        self._index = json.loads(ctypes.string_at(ctypes.addressof(index)))
        if self._index["format"] != FORMAT:
            raise BundleError(f"{path} is from another release of tritonc; make it again with --build")

    def forget_sources(self) -> None:
        self._snapshots.clear()

    def read(self, kernel: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> _Request:
        uses: list[Use] = []

        def take_snapshot(named: Mapping[str, Any]) -> str:
            key = (id(kernel), *((name, id(value)) for name, value in named.items()))
            if key not in self._snapshots or not all(use.holds() for use in self._snapshots[key][1]):
                # An entry holds its objects, so that their ids stay theirs.
                self._snapshots[key] = *whole_snapshot(kernel, named), (kernel, named)
            uses[:] = self._snapshots[key][1]
            return self._snapshots[key][0]

        try:
            launches = [describe(kernel, args, kwargs, (1,), Ones.NEEDED, take_snapshot)]
            sizes = tuple(a.value for a in launches[0].arguments if type(a.value) is int)
            if 1 in sizes:
                launches.append(describe(kernel, args, kwargs, (1,), Ones.ALL, take_snapshot))
            target = native_target(launches[0])
        except CaptureError as error:
            raise BundleError(f"a bundle cannot hold this launch of `{kernel.fn.__name__}`: {error}") from error
        return _Request(launches, Record(tuple(map(_variant_of, launches)), target, sizes), uses)

    def record(self, request: _Request) -> None:
        sizes = self._recorded.setdefault(request.record.variants[0], set())
        if len(sizes) < _MAX_SIZES and request.record.sizes not in sizes:
            request.record.write(self._folder)
            sizes.add(request.record.sizes)

    def _find(self, request: _Request) -> tuple[Launch, Variant] | None:
        """Among GPUs, the library itself picks the target."""
        on_cpu = request.record.target == "cpu"
        if any((target == "cpu") == on_cpu for target in self._index["targets"]):
            for launch, variant in zip(request.launches, request.record.variants, strict=True):
                if variant.key in self._index["sizes"]:
                    return launch, variant
        return None

    def distance(self, request: _Request) -> float:
        """How far a launch's sizes are from the nearest that its variant was recorded with."""
        found = self._find(request)
        distances = (
            sum(abs(math.log1p(abs(a)) - math.log1p(abs(b))) for a, b in zip(sizes, request.record.sizes, strict=False))
            for sizes in (self._index["sizes"][found[1].key] if found else ())
        )
        return min(distances, default=math.inf)

    def resolve(self, request: _Request) -> Call:
        """Raises for a launch that the bundle lacks, after recording it."""
        if found := self._find(request):
            launch, variant = found
            function = getattr(self._library, f"launch_{variant.key}")
            return bind(function, launch, request.record.target == "cpu")
        launch = request.launches[0]
        try:
            self.record(request)
            advice = f"It is now recorded; add it with `python -m tritonc_capture --build {self._folder}`."
        except OSError as error:
            advice = f"It could not be recorded for the next build: {error}"
        parameters = ", ".join(f"{p.name}{': ' if p.arguments else '='}{p.entry}" for p in launch.parameters)
        raise BundleError(
            f"the bundle lacks `{launch.name}({parameters})` with num_warps={launch.num_warps} and "
            f"num_stages={launch.num_stages} for {request.record.target}, as {launch.source} now defines it. {advice}"
        )


def _variant_of(launch: Launch) -> Variant:
    flags = (f"--num-warps={launch.num_warps}", f"--num-stages={launch.num_stages}", *launch.flags)
    types = tuple(argument.type for argument in launch.arguments)
    return Variant(launch.name, launch.text or "", launch.signature, types, flags)


def _kernel_classes() -> list[Any]:
    from triton.runtime.jit import JITFunction

    if not triton.knobs.runtime.interpret:
        return [JITFunction]
    from triton.runtime.interpreter import InterpretedFunction

    return [JITFunction, InterpretedFunction]


def _after_edits(forget: Callable[[], None]) -> None:
    """A running program may replace the text of a kernel, or of a function that kernels call."""
    from triton.runtime.jit import JITFunction

    update = JITFunction._unsafe_update_src

    def update_and_forget(self: Any, text: str) -> None:
        update(self, text)
        forget()

    JITFunction._unsafe_update_src = update_and_forget


def record(folder: Path | str) -> None:
    """From now on Triton runs each launch as ever, and the folder gets what a bundle needs to serve it."""
    from triton.runtime.autotuner import Autotuner

    bundle = Bundle(folder)
    _after_edits(bundle.forget_sources)
    original_bench, is_tuning = Autotuner._bench, False

    def hook(kind: Any) -> None:
        original = kind.run

        def run(self: Any, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
            if not warmup and not is_tuning:
                try:
                    bundle.record(bundle.read(self, args, kwargs))
                except BundleError as error:
                    warnings.warn(str(error), stacklevel=1)
            return original(self, *args, grid=grid, warmup=warmup, **kwargs)

        kind.run = run

    def bench(self: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal is_tuning
        is_tuning = True
        try:
            return original_bench(self, *args, **kwargs)
        finally:
            is_tuning = False

    for kind in _kernel_classes():
        hook(kind)
    Autotuner._bench = bench


def serve(folder: Path | str, fall_back: bool = False) -> None:
    """From now on the bundle runs each launch. One that it lacks is an error, or with `fall_back` goes to Triton."""
    from triton.runtime.autotuner import Autotuner

    bundle = Bundle(folder)
    bundle.load()
    if not fall_back:
        forbid_compiling()
    originals = {kind: kind.run for kind in _kernel_classes()}

    def run_triton(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        return next(run for kind, run in originals.items() if isinstance(kernel, kind))(kernel, *args, **kwargs)

    def resolve(kernel: Any, arguments: Mapping[str, Any]) -> tuple[Call, list[Use]]:
        uses: list[Use] = []
        try:
            request = bundle.read(kernel, (), arguments)
            uses = request.uses
            return bundle.resolve(request), uses
        except BundleError:
            if not fall_back:
                raise
        return Call(None, is_reusable=bool(uses)), uses

    dispatcher = Dispatcher(resolve, run_triton)

    def forget() -> None:
        bundle.forget_sources()
        dispatcher.forget()

    def run(self: Any, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        if isinstance(grid, _Probe):
            grid.distance = bundle.distance(bundle.read(self, args, kwargs))
            return None
        if not warmup:
            return dispatcher.at_grid(self, grid)(*args, **kwargs)
        if not fall_back:
            raise BundleError(f"`{self.fn.__name__}.warmup` asks for Triton's compiled kernel, which no bundle has")
        return run_triton(self, *args, grid=grid, warmup=True, **kwargs)

    def bench(self: Any, *args: Any, config: Any, **kwargs: Any) -> list[float]:
        """The config that was recorded for the nearest sizes wins, and nothing is timed."""
        probe = _Probe()
        with contextlib.suppress(BundleError):
            self.fn.run(*args, **(kwargs | config.all_kwargs() | {"grid": probe}))
        return [probe.distance] * 3

    for kind in originals:
        kind.run = run
        kind.__getitem__ = dispatcher.at_grid
    Autotuner._bench = bench
    Autotuner.check_disk_cache = lambda self, key, configs, benchmark: benchmark()
    _after_edits(forget)


class _Probe:
    """Takes the place of the grid, to ask how well the bundle suits a launch without running it."""

    distance = math.inf
