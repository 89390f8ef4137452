"""Gives jobs their judge and their result."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0021_probes_and_cached_prices")]

    operations = [
        migrations.AddField(
            "job",
            "judge",
            models.ForeignKey(
                "annotation.judge",
                django.db.models.deletion.SET_NULL,
                null=True,
                blank=True,
                related_name="jobs",
            ),
        ),
        migrations.AddField("job", "result", models.JSONField(null=True, blank=True)),
        migrations.AddField("job", "page", models.TextField(blank=True, db_default="", default="")),
        migrations.RenameField("member", "survey_in", "stocktake_in"),
        migrations.RemoveField("submission", "page"),
    ]
