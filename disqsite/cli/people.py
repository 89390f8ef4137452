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
    from annotation.platform.accounts.services import create_user, new_password

    password = _typed_password() if from_stdin else new_password()
    create_user(None, name, role, password)
    print(f"Created the {role} {name}" + ("." if from_stdin else f" with the password {password}"))


@app.command("password")
def reset_password(name: str, from_stdin: FromStdin = False) -> None:
    """Give an account a new password, sign it out everywhere and revoke its API tokens."""
    start_django()
    from annotation.platform.accounts.selectors import user_named
    from annotation.platform.accounts.services import new_password, set_password

    password = _typed_password() if from_stdin else new_password()
    set_password(None, user_named(name), password)
    print(f"{name} has a new password" + ("." if from_stdin else f": {password}"))


@app.command("list")
def list_users() -> None:
    """List the accounts, with their roles and the names of their API tokens."""
    start_django()
    from annotation.models import User

    for user in User.objects.order_by("username").prefetch_related("tokens"):
        tokens = ", ".join(sorted(token.name for token in user.tokens.all()))
        print(
            user.username, user.role, "active" if user.is_active else "inactive", tokens, sep="\t"
        )


@app.command("set")
def set_account(
    name: str,
    role: Annotated[str | None, typer.Option(help="admin, researcher or annotator.")] = None,
    active: Annotated[bool | None, typer.Option("--active/--inactive", help="May sign in.")] = None,
) -> None:
    """Change an account's role, or switch it on or off."""
    start_django()
    from annotation.platform.accounts.selectors import user_named
    from annotation.platform.accounts.services import change_account

    user = user_named(name)
    active = user.is_active if active is None else active
    change_account(None, user, role=role or user.role, active=active)
    print(f"{name} is an {'active' if active else 'inactive'} {user.role}.")


@app.command()
def token(
    name: str,
    token_name: Annotated[str, typer.Argument(help="What the token is for.")] = "default",
    revoke: Annotated[bool, typer.Option("--revoke", help="Revoke it instead.")] = False,
) -> None:
    """Make an API token for an account and print it, once."""
    start_django()
    from annotation.platform.accounts.selectors import user_named
    from annotation.platform.accounts.tokens import create_token, revoke_token

    if revoke:
        revoke_token(None, user_named(name), token_name)
        print(f"Revoked the token {token_name} of {name}.")
    else:
        print(create_token(None, user_named(name), token_name))


def _typed_password() -> str:
    return sys.stdin.readline().rstrip("\r\n")
