"""Gets Django ready for a command."""


def start_django() -> None:
    """Also brings the database up to date, on first use and after an upgrade."""
    import django
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor
    from filelock import FileLock

    import disqsite.celery  # noqa: F401 (names the settings, and lets commands wake workers)

    django.setup()
    with FileLock(settings.DISQ_HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
