#!/usr/bin/env python3
"""Downloads a model, and has the C++ engine answer a prompt. Options that are not listed here go to the engine.

This is the part that only Hugging Face's own libraries do exactly: the download, the chat template and the tokenizer.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetch(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    return Path(snapshot_download(model, allow_patterns=["*.json", "*.jinja", "model*.safetensors"]))


def encode(folder: Path, tokenizer: Tokenizer, prompt: str) -> list[int]:
    """A model with no chat template continues the prompt as it is."""
    settings_file, template_file = folder / "tokenizer_config.json", folder / "chat_template.jinja"
    settings = json.loads(settings_file.read_bytes()) if settings_file.exists() else {}
    template = template_file.read_text("utf-8") if template_file.exists() else settings.get("chat_template")
    if template:
        names = {
            key: value["content"] if isinstance(value, dict) else value
            for key, value in settings.items()
            if key.endswith("_token") and value
        }
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        messages = [{"role": "user", "content": prompt}]
        prompt = jinja.from_string(template).render(messages=messages, add_generation_prompt=True, **names)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return list(tokenizer.encode(prompt, add_special_tokens=not template).ids)


def answer(command: list[str], tokenizer: Tokenizer, prompt: list[int]) -> int:
    """Prints the answer as it comes, and returns the engine's status."""
    tokens: list[int] = []
    shown = 0
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        assert engine.stdin and engine.stdout
        print(*prompt, file=engine.stdin)
        engine.stdin.close()
        for line in engine.stdout:
            is_token = line.strip().isdigit()
            tokens += [int(line)] if is_token else []
            # A token may end inside a character.
            text = tokenizer.decode(tokens).rstrip("\ufffd" if is_token else "")
            print(text[shown:], end="" if is_token or not tokens else "\n", flush=True)
            shown = len(text)
            if not is_token:
                print(line, end="", file=sys.stderr)
    return engine.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("engine", help="the program llm or llm_cpu")
    parser.add_argument("prompt")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder (%(default)s)")
    options, rest = parser.parse_known_args()
    try:
        folder = fetch(options.model)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        prompt = encode(folder, tokenizer, options.prompt)
    except Exception as error:  # The tokenizer raises nothing narrower.
        sys.exit(f"error: cannot read {options.model} or its tokenizer: {error}")
    return answer([options.engine, str(folder), *rest], tokenizer, prompt)


if __name__ == "__main__":
    sys.exit(main())
