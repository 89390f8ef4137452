"""disq protocol"""

from pathlib import Path

import typer

from disqsite.cli.output import OutputFile, write
from disqsite.startup import start_django

app = typer.Typer(help="List, print, add and remove protocols.", no_args_is_help=True)


@app.command("list")
def list_protocols() -> None:
    """List the shipped protocols and those that were added."""
    start_django()
    from annotation.platform.protocols.selectors import all_protocols

    for protocol in all_protocols():
        note = "\tmodel-written" if protocol.model_written else ""
        print(f"{protocol.name}\t{protocol.language}\t{len(protocol.senses)} senses{note}")


@app.command()
def show(name: str, output: OutputFile = None) -> None:
    """Print a protocol's file, as a start for your own."""
    start_django()
    from annotation.platform.protocols.selectors import protocol_text

    write([protocol_text(name)], output)


@app.command()
def add(file: Path) -> None:
    """Check and add a protocol file, so that pages, studies and judges can use it."""
    start_django()
    from annotation.platform.protocols.services import add_protocol
    from disq.questioning.protocol_files import content_of

    added = add_protocol(None, content_of(file), str(file))
    print(f"Use it with: disq evaluate MODEL --bank BANK --protocol {added.name!r}")


@app.command()
def remove(name: str) -> None:
    """Remove an added protocol. Its runs, studies and judges keep their own copies."""
    start_django()
    from annotation.platform.protocols.services import remove_protocol

    remove_protocol(None, name)
