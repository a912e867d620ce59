"""`tritonc lsp` and `check --json`."""

import json
import os
import random
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from lsp_client import Editor, position_of
from support import EXAMPLES, PRELUDE, ROOT, require, run

HELPERS = PRELUDE + 'SCALE = tl.constexpr(3)\n\n\n@triton.jit\ndef twice(v):\n    """Doubles."""\n    return v + v\n'
SOURCE = """\
import triton
import triton.language as tl
import helpers
from helpers import twice as double, SCALE


@triton.jit
def local(tile, factor: tl.constexpr):
    return tile * factor


@triton.jit
def k(x_ptr: "*fp16", out_ptr: "*fp32", n: tl.uint32, BLOCK: tl.constexpr = 1024):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i) + tl.load(x_ptr + i * 2)
    x = local(x, SCALE).to(tl.float32)
    for step in tl.static_range(2):
        x += step
    tl.store(out_ptr + i, double(x) + helpers.twice(x), mask=i < n)
"""


@pytest.fixture
def editor(tritonc):
    editor = Editor(tritonc.path)
    yield editor
    assert editor.leave() == 0


def save(name, text):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path.as_uri()


@pytest.fixture
def uri(editor):
    save("helpers.py", HELPERS)
    uri = save("k.py", SOURCE)
    assert editor.check(uri, SOURCE) == []
    return uri


def hover(editor, uri, marked):
    answer = editor.ask("hover", uri, marked)
    return answer and answer["contents"]["value"]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("|i = tl", "i: i32[1024]"),
        ("|x = tl.load", "x: fp16[1024]"),
        ("local(|x, ", "x: fp16[1024]"),
        ("|x = local", "x: fp32[1024]"),
        ("|n: tl", "n: u32"),
        ("* |BLOCK", "BLOCK: 1024"),
        ("x, |SCALE", "SCALE: 3"),
        ("+= |step", "step: 0 | 1"),
        ("i |< n", "\ni1[1024]"),
        ("x_ptr |+ i)", "\n*fp16[1024]"),
        ("return |tile", "tile: fp16[1024]"),
        (").|to(", "-> fp32[1024]"),
        ("tl.|arange", "arange(start, end) -> i32[1024]"),
        ("|double(x)", "Doubles."),
        ("|helpers.twice", "module helpers"),
        ("tl.|load(x_ptr + i)", "each thread loads 8 bytes at a time: the layout gives"),
        ("tl.|load(x_ptr + i * 2)", "2 bytes at a time: no longer run of addresses is known to be consecutive"),
        ("tl.|load(x_ptr + i)", "no TMA: it serves only kernels whose producer warps"),
        ("tl.|store", "each thread stores 16 bytes"),
    ],
)
def test_hover(editor, uri, marked, expected):
    assert expected in hover(editor, uri, marked)


def test_hover_says_why_a_load_gets_no_tma(editor):
    source = (EXAMPLES / "matmul/matmul.tri").read_text()
    save("m.json", (EXAMPLES / "matmul/matmul.json").read_text())
    uri = save("m.tri", "")
    assert editor.check(uri, source) == []
    assert "- TMA does this load" in hover(editor, uri, "a = tl.|load")
    editor.type(uri, source.replace("rows[:, None] * stride_am", "(rows * rows)[:, None] * stride_am"))
    assert re.search("- no TMA for this load: .*\n", hover(editor, uri, "a = tl.|load"))
    assert "- TMA does this load" in hover(editor, uri, "b = tl.|load")


def test_gluon_has_types_too(editor):
    source = (EXAMPLES / "gluon_matmul/gluon_matmul.tri").read_text()
    save("g.json", (EXAMPLES / "gluon_matmul/gluon_matmul.json").read_text())
    uri = save("g.tri", source)
    assert editor.check(uri, source) == []
    assert "sums: fp32[128, 256]" in hover(editor, uri, "|sums = gl.warp_specialize")
    assert "warp_specialize" in {item["label"] for item in editor.ask("completion", uri, "gl.|program_id")["items"]}


def test_a_kernel_with_no_signature_gets_a_guess_and_no_error_from_it(editor):
    body = "    p = a + tl.arange(0, N)\n    if FLAG:\n        v = tl.load(p + n)\n    tl.static_assert(N == 32)\n"
    assert (
        editor.check(
            "untitled:Untitled-1", f"{PRELUDE}@triton.jit\ndef k(a, n, N: tl.constexpr, FLAG: tl.constexpr):\n{body}"
        )
        == []
    )
    text = hover(editor, "untitled:Untitled-1", "|v =")
    assert "v: fp32[64]" in text and "a guess" in text and "a: *fp32, N=64, FLAG=True" in text


def test_a_host_function_gives_its_kernels_types(editor):
    kernel = "@triton.jit\ndef k(p, N: tl.constexpr):\n    v = tl.load(p + tl.arange(0, N))\n"
    kernel += "    tl.store(p + tl.arange(0, N), v)\n"
    source = f'{PRELUDE}{kernel}\ndef f(x: "tensor<bf16[128]>"):\n    k[(1,)](x, x.shape[0])\n'
    uri = save("k.py", source)
    assert editor.check(uri, source) == []
    assert "v: bf16[128]" in hover(editor, uri, "|v =")
    [error] = editor.check(uri, source.replace("(0, N), v", "(0, 16), v"))
    assert "128" in error["message"] and error["range"]["start"]["line"] == 7


@pytest.mark.parametrize(
    ("marked", "file", "target"),
    [
        ("x_ptr + |i)", "k.py", "|i = tl"),
        ("local(|x, ", "k.py", "|x = tl.load"),
        ("double(|x)", "k.py", "|x = local"),
        ("i < |n", "k.py", "|n: tl"),
        ("= loc|al(", "k.py", "def |local"),
        ("double|(x)", "helpers.py", "def |twice"),
        ("helpers.|twice", "helpers.py", "def |twice"),
        ("import |twice", "helpers.py", "def |twice"),
        ("x, |SCALE", "helpers.py", "|SCALE"),
        ("from |helpers", "helpers.py", "|import triton"),
    ],
)
def test_definition(editor, uri, marked, file, target):
    place = editor.ask("definition", uri, marked)
    assert place["uri"] == Path(file).absolute().as_uri()
    assert place["range"]["start"] == position_of(Path(file).read_text(), target)


def test_definition_passes_through_packages(editor):
    save("pkg/__init__.py", "from .inner import *\n")
    inner = save("pkg/inner.py", HELPERS)
    uri = save("pkg/k.py", "")
    editor.type(uri, "import pkg\nfrom .inner import twice\nfrom pkg import SCALE\ny = SCALE, pkg.twice, tl.load\n")
    for marked, line in [("from .|inner", 0), ("= |SCALE", 4), ("pkg.|twice", 8)]:
        place = editor.ask("definition", uri, marked)
        assert (place["uri"], place["range"]["start"]["line"]) == (inner, line)
    assert editor.ask("definition", uri, "tl.|load") is None


def test_completion_and_signature_help_in_a_broken_line(editor, uri):
    def complete(typed):
        editor.type(uri, SOURCE.replace("x += step", typed.replace("|", "")))
        return {item["label"]: item.get("detail", "") for item in editor.ask("completion", uri, typed)["items"]}

    names = complete("y = (tl.|")
    assert names["load"].startswith("load(pointer, mask=None") and {"float16", "softmax", "math"} <= set(names)
    assert not any(name.startswith("_") for name in names)
    assert "exp2" in complete("y = tl.math.e|") and "twice" in complete("y = helpers.|")
    assert {"to", "shape"} <= set(complete("y = x.|"))
    assert {"x_ptr", "step", "local", "double"} <= set(complete("y = [|")) and "tile" not in complete("y = |")
    assert not complete("pass  # tl.|") and not complete("y = 'tl.|")

    for typed, active in [("y = tl.load(|", 0), ("y = tl.load(f(1, 2), [3, |", 1), ("y = tl.load(p, other=|", 2)]:
        editor.type(uri, SOURCE.replace("x += step", typed.replace("|", "")))
        answer = editor.ask("signatureHelp", uri, typed)
        assert answer["signatures"][0]["label"].startswith("load(") and answer["activeParameter"] == active
    assert "x: fp32[1024]" in hover(editor, uri, "double(|x)")


@pytest.mark.parametrize(
    ("old", "new", "message", "marked"),
    [
        ("tl.arange", "tl.arang", "did you mean `arange`", "|tl.arang"),
        ("(0, BLOCK)", "(0, BLOCK", "`(` is never closed", "arange|(0"),
        ("x += step", "x += tl.arange(0, 8)", "1024", "|x += tl"),
        ("tile * factor", "tl.dot(tile, tile)", "tl.dot", "return |tl.dot"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_error_comes_once_and_goes(editor, uri, old, new, message, marked, newline):
    text = SOURCE.replace(old, new).replace("\n", newline)
    [error] = editor.check(uri, text)
    assert message in error["message"] and error["severity"] == 1
    assert error["range"]["start"]["line"] == position_of(text, marked)["line"]
    assert editor.check(uri, SOURCE) == []


def test_columns_are_utf16_and_paths_may_be_odd(editor):
    folder = "a b#c%41 é😀+[x]"
    helpers = save(f"{folder}/helpers.py", "\ufeff" + "é = '😀'; LATE = 1\r\n" + HELPERS)
    uri = save(f"{folder}/k.py", "").replace("%2B", "+")
    text = SOURCE.replace("x += step", "'é😀'; größe = x; x += missing; helpers.LATE").replace("\n", "\r\n")
    [error] = editor.check(uri, text)
    assert error["range"] == {"start": position_of(text, "|missing"), "end": position_of(text, "missing|")}
    assert "größe: fp32[1024]" in hover(editor, uri, "grö|ße")
    assert editor.ask("definition", uri, "= |x; x")["uri"] == uri
    place = editor.ask("definition", uri, "helpers.|LATE")
    assert Path(re.sub("^file://", "", unquote(place["uri"]))).as_uri() == helpers
    assert place["range"]["start"] == {"line": 0, "character": 10}


def test_an_unsaved_import_counts_until_it_is_closed(editor, uri):
    helpers = Path("helpers.py").absolute().as_uri()
    assert editor.check(helpers, HELPERS.replace("v + v", "tl.dot(v, v)")) == []
    errors = editor.await_diagnostics(uri)
    assert errors[0]["message"].startswith("helpers.py:11: ") and errors[0]["range"]["start"]["line"] == 18
    assert errors[0]["relatedInformation"][0]["location"]["uri"] == helpers
    editor.send({"method": "textDocument/didClose", "params": {"textDocument": {"uri": helpers}}})
    assert editor.await_diagnostics(helpers) == [] and editor.await_diagnostics(uri) == []


def test_a_mistake_in_the_config_is_shown(editor, uri):
    save("k.json", '{"k": {"constants": {"BLOK": 64}}}')
    [error] = editor.check(uri, SOURCE)
    assert error["message"].startswith("k.json:1: `k` has no parameter `BLOK`")


def test_the_server_survives_half_typed_files(editor, uri):
    rng = random.Random(1)
    texts = [SOURCE[:end] for end in range(0, len(SOURCE), 9)]
    for _ in range(60):
        start = rng.randrange(len(SOURCE))
        texts.append(
            SOURCE[:start] + rng.choice(["", *"([\"'\\\n\t\0.:@", '"""']) + SOURCE[start + rng.randrange(30) :]
        )
    for text in texts:
        editor.check(uri, text)
        for method in ("hover", "definition", "completion", "signatureHelp"):
            position = {"line": rng.randrange(-1, 22), "character": rng.randrange(-1, 50)}
            answer = editor.request(f"textDocument/{method}", {"textDocument": {"uri": uri}, "position": position})
            assert "code" not in (answer or {})
    assert editor.check(uri, SOURCE) == []


def test_wrong_requests_get_errors(editor, uri):
    assert editor.request("textDocument/rename", {})["code"] == -32601
    assert editor.request("textDocument/hover", {"position": 1})["code"] == -32602
    assert editor.request("textDocument/hover", {"textDocument": {"uri": "file:///closed.py"}}) is None
    assert "16 MiB" in editor.check(uri, SOURCE + "#" * 2**24)[0]["message"]


def test_the_server_ends_with_its_input(tritonc):
    done = subprocess.run([tritonc.path, "lsp", "--stdio"], input="", capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "the editor has left without a `shutdown` request" in done.stderr


def test_neovim_gets_a_diagnostic_a_hover_and_a_definition(tritonc, monkeypatch):
    save("helpers.py", HELPERS)
    save("k.tri", SOURCE)
    Path("init.lua").write_text(re.findall(r"(?s)```lua\n(.*?)```", (ROOT / "docs/editor.md").read_text())[0])
    Path("drive.lua").write_text("""
        vim.cmd("edit k.tri")
        vim.api.nvim_buf_set_lines(0, 17, 18, true, { "        x += stpe" })
        assert(vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end))
        local function ask(method, line, character)
          local place = { textDocument = { uri = vim.uri_from_bufnr(0) } }
          place.position = { line = line, character = character }
          return select(2, next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, place, 60000))).result
        end
        local answers = { vim.diagnostic.get(0)[1].message, ask("hover", 14, 4), ask("definition", 18, 27) }
        vim.fn.writefile({ vim.fn.json_encode(answers) }, "answers")
    """)
    monkeypatch.setenv("PATH", f"{tritonc.path.parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("CACHE", "DATA", "STATE", "CONFIG"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(Path.cwd()))
    output = run(require("nvim"), "--headless", "-n", "-u", "init.lua", "-c", "luafile drive.lua", "-c", "qa!")
    assert Path("answers").exists(), output
    message, shown, place = json.loads(Path("answers").read_text())
    assert "`stpe` is not defined" in message
    assert "x: fp16[1024]" in shown["contents"]["value"]
    assert place["uri"].endswith("/helpers.py") and place["range"]["start"] == {"line": 8, "character": 4}


def test_check_prints_json(tritonc):
    def check(*arguments):
        done = subprocess.run([tritonc.path, "check", "--json", *arguments], capture_output=True, timeout=300)
        return done.returncode, json.loads(done.stdout)

    save("helpers.py", HELPERS)
    save("k.py", SOURCE)
    assert check("k.py") == (0, {"kernels": 2, "kernels_with_errors": 0, "diagnostics": []})
    save("k.py", SOURCE.replace("+= step", "+= stpe"))
    status, report = check("k.py", "absent.py")
    place = {"file": "k.py", "line": 18, "column": 14, "end_line": 18, "end_column": 18}
    message = "`stpe` is not defined; did you mean `step`?"
    assert status == 1 and report["kernels_with_errors"] == 1
    assert report["diagnostics"][0] == {"severity": "error", "message": message, **place, "notes": []}
    assert set(report["diagnostics"][1]) == {"severity", "message", "notes"}

    save("f.py", 'def f(x: "tensor<fp32[n]>"):\n    return missing\n\ndef g(x: "tensor<fp32[n]>"):\n    return x\n')
    status, report = check("f.py", "-t", "sm_90")
    assert status == 1 and [each["fails"] for each in report["host_functions"]] == [True, False]
    assert report["diagnostics"][0]["line"] == 2
