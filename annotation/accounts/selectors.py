from annotation.models import Role, User
from disq.errors import DisqError


def operator() -> User:
    """Whoever runs a command can read the database, so selectors treat them as an admin."""
    return User(username="command line", role=Role.ADMIN)


def user_named(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    raise DisqError(f"There is no account {name!r}. `disq user list` shows those that exist.")
