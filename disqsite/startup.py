"""Gets Django ready for a command."""

import sys


def start_django(upgrade: bool = True) -> None:
    """Sets Django up and, with `upgrade`, migrates, sweeps up leftovers and rescores old runs."""
    import django

    import disqsite.celery  # noqa: F401 (names the settings, and lets commands wake workers)

    django.setup()
    from disqsite.upkeep import schema
    from disqsite.upkeep.network_disk import network_disk_warning
    from disqsite.upkeep.rescoring import rescore_outdated_runs
    from disqsite.upkeep.sweeping import sweep_leftovers

    if not upgrade:
        return
    if warning := network_disk_warning():
        print(f"Warning: {warning}", file=sys.stderr)
    if copy := schema.upgrade():
        print(f"Upgraded the database. A copy from before is in {copy}", file=sys.stderr)
    sweep_leftovers()
    rescore_outdated_runs()
