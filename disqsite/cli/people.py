"""disq user"""

import sys
from typing import Annotated

import typer

from disqsite.startup import start_django

app = typer.Typer(help="Manage accounts.", no_args_is_help=True)

FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password, instead of making one up.")
]


@app.command()
def add(
    name: str,
    role: Annotated[str, typer.Option(help="admin, researcher or annotator.")] = "annotator",
    from_stdin: FromStdin = False,
) -> None:
    """Create an account and print its password."""
    start_django()
    from annotation.accounts.services import create_user, new_password

    password = _typed_password() if from_stdin else new_password()
    create_user(None, name, role, password)
    print(f"Created the {role} {name}" + ("." if from_stdin else f" with the password {password}"))


@app.command("password")
def reset_password(name: str, from_stdin: FromStdin = False) -> None:
    """Give an account a new password, and sign it out everywhere."""
    start_django()
    from annotation.accounts.selectors import user_named
    from annotation.accounts.services import new_password, set_password

    password = _typed_password() if from_stdin else new_password()
    set_password(None, user_named(name), password)
    print(f"{name} has a new password" + ("." if from_stdin else f": {password}"))


@app.command("list")
def list_users() -> None:
    """List the accounts and their roles."""
    start_django()
    from annotation.models import User

    for user in User.objects.order_by("username"):
        print(f"{user.username}\t{user.role}")


def _typed_password() -> str:
    return sys.stdin.readline().rstrip("\r\n")
