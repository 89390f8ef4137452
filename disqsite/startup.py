"""Gets Django ready for a command."""

import gc
import sys


def start_django(upgrade: bool = True) -> None:
    """Sets Django up and, with `upgrade`, migrates, sweeps up leftovers and rescores old runs."""
    import django

    import disqsite.celery  # noqa: F401 (names the settings, and lets commands wake workers)

    # With a corpus in memory, the default of 700 spends a third of a freeze on collections.
    gc.set_threshold(50_000)
    django.setup()
    from disqsite.upkeep import schema
    from disqsite.upkeep.rescoring import rescore_outdated_runs
    from disqsite.upkeep.sweeping import sweep_leftovers

    if not upgrade:
        return
    if copy := schema.upgrade():
        print(f"Upgraded the database. A copy from before is in {copy}", file=sys.stderr)
    sweep_leftovers()
    rescore_outdated_runs()
