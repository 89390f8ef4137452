"""Writes docs/reference.md from the command line's own help. A test checks that it is current."""

from pathlib import Path

import typer

from disqsite.cli import app

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
SETTINGS = {
    "DISQ_HOME": "The data folder. By default the platform's, such as `~/.local/share/disq`",
    "DATABASE_URL": "A PostgreSQL address. By default, SQLite in the data folder",
    "CELERY_BROKER_URL": "A Redis address. By default workers need no broker server",
    "DISQ_URL": "The address that people type. It sets the host, the sub-path and HTTPS",
    "DISQ_SECRET_KEY": "Signs sessions. By default a key made in the data folder",
    "DISQ_DEVICE": "`auto` (the default), `cpu`, `mps`, `cuda` or `cuda:N`",
    "CUDA_VISIBLE_DEVICES": "The GPUs that a process may use. If it is empty, none is looked for",
    "DISQ_TRUST_REMOTE_CODE": "`1` lets this worker run a model's own code",
    "DISQ_LEASE_SECONDS": "How long a silent worker keeps its chunk. By default 30",
    "DISQ_API_RATE": "API requests a minute, for each user and web process. By default 600",
    "DISQ_FETCH_URL": "Where `disq fetch` downloads from. By default GitHub's raw files",
    "TRANSFORMERS_VERBOSITY": "`warning` shows the messages of transformers as a model loads",
    "HF_TOKEN": "Opens gated and private models and banks on the Hugging Face hub",
}
OPENING = """# Commands and settings

Results go to standard output, and progress and warnings to standard error. Bad input exits with a
status other than 0. With `--json`, output is strict JSON, unrounded, with `null` for a figure that
is undefined. After `make install` the command is `.venv/bin/disq`.

## Settings

All are environment variables.

| Variable | Meaning |
| --- | --- |
"""


def commands(command=None, name="disq"):
    """Each command that does something, with the words that call it."""
    command = command or typer.main.get_command(app)
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from commands(inner, f"{name} {word}")
    if not hasattr(command, "commands"):
        yield name, command


def reference():
    page = OPENING + "".join(f"| `{name}` | {meaning} |\n" for name, meaning in SETTINGS.items())
    for name, command in commands():
        context = command.context_class(command, info_name=name, terminal_width=100)
        lines = [line.rstrip() for line in command.get_help(context).splitlines()]
        text = "\n".join(line for line in lines if not line.startswith("  --help"))
        page += f"\n## {name}\n\n```text\n{text.removesuffix('Options:').rstrip()}\n```\n"
    return page


if __name__ == "__main__":
    PAGE.write_text(reference())
