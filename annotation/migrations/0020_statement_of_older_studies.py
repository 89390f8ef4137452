from copy import deepcopy
from typing import Any

from django.db import migrations

from disq.questioning.protocol import load_protocol

# A study with no statements of its own showed the shipped ones, of which this one has changed.
PHRASE, STATEMENT = "same situation", "{a} contributes to the same situation as {b}"
AS_SHOWN = {"language": "en", "event": "Event {number}", "phrases": {PHRASE: STATEMENT}}


def keep_statement(apps: Any, schema_editor: Any) -> None:
    studies = apps.get_model("annotation", "Study")._base_manager
    studies.filter(statements__isnull=True, bank__isnull=True).update(statements=AS_SHOWN)
    # So did a language model that judged, which can only go on with the prompts that it began with.
    protocol = deepcopy(load_protocol().data)
    protocol["phrases"][PHRASE]["statement"] = STATEMENT
    for judge in apps.get_model("annotation", "Judge")._base_manager.all():
        if judge.mode in ("direct", "reasoned") and not judge.settings.get("protocol"):
            judge.settings["protocol"] = protocol
            judge.save(update_fields=["settings"])


class Migration(migrations.Migration):
    dependencies = [("annotation", "0019_labels_that_count")]

    operations = [migrations.RunPython(keep_statement, migrations.RunPython.noop)]
