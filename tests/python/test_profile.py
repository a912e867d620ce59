"""`tritonc profile`, on the emulator's counted clock, and `--profile` against the mock driver."""

import json
import re
import struct
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import EXAMPLES, PRELUDE, ROOT, run

HEAD = PRELUDE + "import triton.profiler.language as pl\n@triton.jit\n"
PRODUCT = """\
def k(a_ptr, b_ptr, c_ptr, n):
    i = tl.arange(0, 64)
    tile = i[:, None] * n + i[None, :]
    acc = tl.zeros((64, 64), tl.float32)
    for start in range(0, n, 64):
        with pl.scope("fetch"):
            a = tl.load(a_ptr + start + tile)
            b = tl.load(b_ptr + start + tile)
        pl.enter_scope("multiply")
        acc = tl.dot(a, b, acc)
        pl.exit_scope("multiply")
    tl.store(c_ptr + tl.program_id(0) * 64 + tile, acc.to(tl.float16))
"""
PLAIN_PRODUCT = re.sub(r"pl\.e.*", "pass", PRODUCT.replace('with pl.scope("fetch")', "if True"))
PRODUCT_ENTRY = {"signature": "*fp16:16, *fp16:16, *fp16:16, i32:16", "problems": [{"n": 320, "*_ptr": "64 * n"}]}
STREAM = """\
def k(x_ptr, out_ptr, n):
    i = tl.arange(0, 128)
    x = tl.load(x_ptr + i)
    for step in range(n):
        x += tl.load(x_ptr + step * 128 + i, volatile=True)
        x = tl.sort(x)
    tl.store(out_ptr + tl.program_id(0) * 128 + i, x)
"""
STREAM_ENTRY = {"signature": "*fp32, *fp32, i32", "num_warps": 1, "problems": [{"n": 3, "*_ptr": 128 * 32}]}


def write(source, entry, grid="1"):
    Path("k.py").write_text(HEAD + source)
    Path("k.json").write_text(json.dumps({"k": {"grid": grid, **entry}}))


def line_of(text):
    return "k.py:" + str(next(n for n, line in enumerate(Path("k.py").read_text().splitlines(), 1) if text in line))


def profile(tritonc, *flags, chip="sm_90"):
    """What it prints, and the trace's events, which must nest within each thread."""
    output = tritonc("profile", "k.py", "-d", f"emulate:{chip}", "-o", "trace.json", *flags)
    events = [each for each in json.loads(Path("trace.json").read_text())["traceEvents"] if each["ph"] != "M"]
    ends = defaultdict(list)
    for each in (each for each in events if each["ph"] == "X"):
        stack, begin = ends[each["pid"], each["tid"]], round(each["ts"] * 1000)
        end = begin + round(each["dur"] * 1000)
        while stack and stack[-1] <= begin and stack[-1] < end:
            stack.pop()
        assert begin <= end and (not stack or end <= stack[-1]), each
        stack.append(end)
    return output, events


def count(events, warp, *categories):
    wanted = (each for each in events if (each["pid"], each["tid"]) == (1, warp) and "args" in each)
    return Counter((each["name"], each["args"]["line"]) for each in wanted if each["cat"] in categories)


def test_waits_are_marked_in_each_partition(tritonc):
    write(PLAIN_PRODUCT, PRODUCT_ENTRY)
    output, events = profile(tritonc, "--svg", "timeline.svg")
    assert "consumer, warps 0 to 3" in output and "producer, warp 4" in output
    assert re.search(r"wait for loads \(lines 13, 14\) .* 5 .* = tl.load", output) and "Limited by" in output
    for warp in range(4):
        assert count(events, warp, "loop")["loop", line_of("for start")] == 1
        assert count(events, warp, "product")["product", line_of("tl.dot")] >= 5
        assert sum(count(events, warp, "loads").values()) == 5
    assert sum(count(events, 4, "slot").values()) == 5 and not count(events, 4, "product")
    texts = [each.text for each in ElementTree.parse("timeline.svg").iter() if each.tag.endswith("text")]
    assert "producer, warp 4" in texts and f"product, {line_of('tl.dot')}" in texts


@pytest.mark.parametrize("chip", ["sm_80", "gfx942", "gfx1100"])
def test_other_chips_mark_their_waits(tritonc, chip):
    write(PLAIN_PRODUCT, PRODUCT_ENTRY)
    _, events = profile(tritonc, chip=chip)
    assert sum(count(events, 3, "barrier").values()) >= 5 and sum(count(events, 3, "loads").values()) >= 5
    assert tritonc("k.py", "-t", chip, "--profile") == ""


def test_scopes_follow_their_ops_to_each_partition(tritonc):
    write(PRODUCT, PRODUCT_ENTRY)
    output, events = profile(tritonc)
    fetch, multiply = ("fetch", line_of("fetch")), ("multiply", line_of("multiply"))
    assert count(events, 0, "scope")[fetch] == 5 and count(events, 0, "scope")[multiply] >= 5
    assert count(events, 4, "scope", "slot", "loop") == {fetch: 5}
    assert "scope multiply" in output
    _, events = profile(tritonc, "--marks=waits")
    assert count(events, 4, "scope")[fetch] == 5 and sum(count(events, 4, "slot").values()) == 5


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_scopes_change_no_byte_of_a_plain_build(tritonc, target):
    outputs = []
    for source in (PRODUCT, PLAIN_PRODUCT):
        write(source, PRODUCT_ENTRY)
        tritonc("k.py", "-t", target)
        outputs.append(Path("k.h").read_text() + Path("k.manifest.json").read_text())
    assert outputs[0] == outputs[1] and "profile" not in outputs[0]


def test_scopes_nest_and_events_cross_iterations(tritonc):
    source = """\
def k(x_ptr, out_ptr, n):
    i = tl.arange(0, 128)
    event = pl.allocate_event("in flight")
    with pl.scope('all <&"\\x1b'):
        pl.start_event(event)
        x = tl.load(x_ptr + i)
        for step in range(n):
            with pl.scope("step"):
                tl.store(out_ptr + i, x)
                pl.end_event(event)
                if step == 1:
                    with pl.scope("rare"):
                        tl.store(out_ptr + 128 + i, x)
                pl.start_event(event)
                x = tl.load(x_ptr + step * 128 + i, volatile=True)
    tl.store(out_ptr + i, x)
"""
    write(source, STREAM_ENTRY)
    output, events = profile(tritonc, "--svg", "timeline.svg")
    assert {name: times for (name, _), times in count(events, 0, "scope", "event").items()} == {
        'all <&"\x1b': 1,
        "step": 3,
        "rare": 1,
        "in flight": 3,
    }
    steps = [each["ts"] for each in events if each["name"] == "step"]
    starts, ends = ([each["ts"] for each in events if each["ph"] == phase] for phase in "be")
    assert starts[1] <= steps[1] < ends[1] <= starts[2]
    assert "\x1b" not in output and ElementTree.parse("timeline.svg")


def test_gluon_has_marks_scopes_and_events_across_partitions(tritonc):
    source = (EXAMPLES / "gluon_matmul/gluon_matmul.tri").read_text() + "import triton.profiler.language as pl\n"
    config = json.loads((EXAMPLES / "gluon_matmul/gluon_matmul.json").read_text())
    problem = {"*_stride1": 1, "*_stride0": 256, "*_shape?": 256, "[ac]_desc_shape0": 128, "*_base": 256 * 256}
    config["gluon_matmul"]["problems"] = [problem]
    Path("k.json").write_text(json.dumps(config))
    Path("k.py").write_text(source)
    output, events = profile(tritonc)
    assert count(events, 0, "loads") == {("wait for loads (lines 28, 29)", line_of("wait(ring.full")): 4}
    assert re.findall(r"(?m)^\w+, warp.*", output) == ["consumer, warps 0 to 7", "producer, warp 10"]
    assert count(events, 10, "slot") == {("wait for a free slot", line_of("wait(ring.empty")): 4}
    assert count(events, 0, "stores")["wait for stores", line_of("store_wait")] == 1

    source = source.replace("tma.async_load(a_", "pl.start_event(pl.allocate_event('copy')); tma.async_load(a_")
    wait = "mbarrier.wait(ring.full.index(slot), step // SLOTS)"
    Path("k.py").write_text(
        source.replace(wait, f"with pl.scope('get'): {wait}; pl.end_event(pl.allocate_event('copy'))")
    )
    output, events = profile(tritonc)
    assert {name: times for (name, _), times in count(events, 7, "scope", "event").items()} == {"get": 4, "copy": 4}
    assert "event copy" in output


def test_the_slow_line_is_named_and_blocks_are_sampled(tritonc):
    write(STREAM, STREAM_ENTRY, grid="20")
    output, events = profile(tritonc, "--blocks=4")
    assert re.search(rf"Limited by its own instructions .* by {line_of('tl.sort')} ", output), output
    assert "4 of 20 blocks traced" in output
    kernels = [each for each in events if each["cat"] == "kernel"]
    assert [each["args"]["block"] for each in kernels] == [0, 5, 10, 15]
    for name in ("load", "wait for loads"):
        assert count(events, 0, "loads")[name, line_of("volatile")] == 3
    assert count(events, 0, "stores") == {("store", line_of("tl.store")): 1}
    # The blocks that are not traced still count towards the launch's time.
    [launch] = (each for each in events if each["cat"] == "launch")
    assert launch["dur"] == pytest.approx(20 * kernels[0]["dur"], rel=0.1)


@pytest.mark.parametrize("kernel", ["scattered_load", "strided_operand"])
def test_all_the_steps_of_an_uncoalesced_load_count_as_memory_at_its_line(tritonc, kernel):
    folder = ROOT / "benchmarks/profiler"
    source = (folder / "slowed.tri").read_text()
    entry = json.loads((folder / "slowed.json").read_text())[kernel]
    entry["problems"][0]["n"] = 1024 if kernel == "scattered_load" else 128
    Path("k.py").write_text(source)
    Path("k.json").write_text(json.dumps({kernel: entry}))
    _, events = profile(tritonc)
    slow = line_of("y_ptr + index" if kernel == "scattered_load" else "tl.load(b_ptr")
    steps = {name for name, line in count(events, 0, "loads") if line == slow}
    assert steps == {"load", "wait for loads", "move loaded data"}


def test_a_wait_that_overlaps_a_reduction_is_timed_only_on_request(tritonc):
    entry = json.loads((ROOT / "benchmarks/profiler/suite.json").read_text())["attention_forward"]
    entry["problems"][0]["seq_len"] = 384
    Path("k.py").write_text((ROOT / "benchmarks/suite/kernels/attention_forward.tri").read_text())
    Path("k.json").write_text(json.dumps({"attention_forward": {**entry, "grid": "1"}}))
    auto, waits = (count(profile(tritonc, f"--marks={each}")[1], 0, "product", "line") for each in ("auto", "waits"))
    # The last of the three iterations has no softmax after it to overlap.
    assert waits - auto == {("product", line_of("acc = tl.dot")): 2}
    reduction = line_of("tl.max(scores")
    assert auto - waits == {(reduction, reduction): 2}


def test_a_full_buffer_is_reported(tritonc):
    """The emulator would stop at a store outside the buffer, and at one into another warp's track."""
    write(PLAIN_PRODUCT, PRODUCT_ENTRY)
    output, events = profile(tritonc, "--records=4")
    needed = re.search(r"the buffer of `k` is full: a warp has room for 4 records and needs (\d+)", output)[1]
    assert sum(count(events, 0, "loads").values()) <= 2
    assert "is full" in profile(tritonc, f"--records={int(needed) - 1}")[0]
    assert "is full" not in profile(tritonc, f"--records={needed}")[0]


def test_a_host_function_shows_its_launches_and_gaps(tritonc):
    host = "def f(x: 'tensor<fp32[512]>'):\n    for n in (1, 3, 1):\n        k[(1,)](x, x, n + 1, num_warps=1)\n"
    Path("k.py").write_text(HEAD + STREAM + host)
    Path("k.json").write_text('{"f": {"problems": [{}]}}')
    output, events = profile(tritonc)
    launches = [each for each in events if each["cat"] == "launch"]
    assert [each["name"] for each in launches] == ["k"] * 3 and launches[1]["dur"] > 1.5 * launches[0]["dur"]
    assert sum(each["cat"] == "gap" for each in events) == 2
    assert "3 launches; the gaps between them take" in output


def test_only_its_own_files_are_replaced(tritonc):
    write(STREAM, STREAM_ENTRY)
    Path("mine.json").write_text("{}")
    assert "not such an output" in tritonc("profile", "k.py", "-d", "emulate:sm_90", "-o", "mine.json", status=1)
    assert Path("mine.json").read_text() == "{}"


PROGRAM = """
#include "k.h"
float x[4096];
int main(void) {
  int status = k(0, x, x, 1) | tritonc_profile_save("never");
  tritonc_profile_start(6000, 2, 16);
  for (int i = 0; i < 3; ++i)
    status |= k(0, x, x, 1);
  return status | tritonc_profile_save("no/such/folder") | !tritonc_profile_save("saved");
}
"""


@pytest.mark.parametrize(("target", "compiler", "split"), [("sm_90", "c++", []), ("gfx942", "cc", ["--split"])])
def test_a_program_saves_a_recording(tritonc, mock_driver, monkeypatch, target, compiler, split):
    monkeypatch.setenv("MOCK_DEVICES", target)
    write(STREAM, STREAM_ENTRY, grid="6")
    tritonc("k.py", "-t", target, "--profile", *split)
    Path("main.c").write_text(PROGRAM)
    run(compiler, "-Wall", "-Wextra", "-Werror", "-fsanitize=address", "main.c", *(["k.c"] if split else []), "-ldl")
    run("./a.out")
    saved = Path("saved").read_bytes()
    start = saved.index(b"\n") + 1
    *plan, marks_bytes = struct.unpack_from("<QQIIIIQ", saved, start)
    assert plan == [1, 6, 1, 3, 2, 16] and not Path("never").exists()

    # The mock runs no kernel, so this plays the part of the first warp.
    marks = json.loads(saved[start + 40 :][:marks_bytes])[1]
    loop = next(number for number, mark in enumerate(marks) if mark[2] == "loop")
    track = start + 40 + marks_bytes + 2048
    written = struct.pack("<QIIQII4I", 1000, 2**32 - 100, 0, 3000, 900, 2, loop << 8, 0, 0, 800)
    Path("saved").write_bytes(saved[:track] + written + saved[track + 32 :])
    output = tritonc("profile", "saved")
    assert "saved: 2.00 us traced" in output and "2 launches are not in the recording" in output
    assert re.search(rf"{line_of('for step')} +loop +80.0% +80.0% +1 +800 +for step in range\(n\):", output)
    Path("saved").write_bytes(saved[:-1])
    assert "is damaged or cut short" in tritonc("profile", "saved", status=1)


def test_a_gpu_is_timed_by_events_too(tritonc, mock_driver):
    write(STREAM, STREAM_ENTRY)
    output = tritonc("profile", "k.py", "-d", "cuda", "-o", "trace.json", "--svg", "timeline.svg")
    # The mock runs no kernel, and an empty buffer is not taken for a profile.
    assert "us by events" in output and "1 launches are not in the recording" in output


def test_recording_makes_the_suite_spill_nothing(tritonc):
    suite = [ROOT / "benchmarks/profiler/suite.tri", "-I", ROOT / "benchmarks/suite/kernels"]
    report = tritonc(*suite, "-t", "sm_90", "--profile", "--report")
    assert set(re.findall(r"(\d+) bytes of spills", report)) == {"0"} and "serialized" not in report
