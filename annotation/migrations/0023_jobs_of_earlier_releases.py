"""Brings the jobs that releases 0.1.0 and 0.2.0 stored into the shape that workers now read."""

from typing import Any

from django.db import migrations
from django.utils import timezone

ENDED = {  # the kinds of job that cannot go on
    "screen": "An upgrade ended this job, since DiSQ no longer screens. Audit the bank instead.",
    "launch": "An upgrade ended this job before it had launched anything. Launch it again.",
}


def upgrade(apps: Any, schema_editor: Any) -> None:
    jobs, judges, endpoints, uploads = (
        apps.get_model("annotation", name)._base_manager
        for name in ("Job", "Judge", "Endpoint", "Upload")
    )

    def name_endpoint(model: Any) -> None:
        """Release 0.1.0 knew an endpoint by its address."""
        if model and model.get("endpoint") and "endpoint_name" not in model:
            same = {key: model["endpoint"][key] for key in ("url", "key_variable")}
            found = endpoints.filter(**same).order_by("pk").first()
            model["endpoint_name"] = found.name if found else "unnamed"

    for judge in judges.all():
        name_endpoint(judge.settings.get("model"))
        judge.save(update_fields=["settings"])
    for job in jobs.all():
        params, first = job.params, job.chunks.order_by("stage", "pk").first()
        name_endpoint(params.get("model"))
        name_endpoint((params.get("then") or {}).get("model"))
        if job.kind == "extract":
            params |= params.get("which", {})
        elif job.kind == "judge":
            key = params.get("judge") or (first and first.payload.get("judge"))
            job.judge = judges.filter(pk=key).first()
            params["goes_on"] = "judge" in params
            # A build of 0.1.0 ended by freezing a bank. Now it stops for review.
            job.chunks.filter(payload__step="freeze", done=False).delete()
        elif job.kind == "import" and (upload := uploads.filter(job=job).first()):
            params |= {"upload": upload.pk, "imports": first.payload["step"] == "import"}
        elif job.kind == "run" and first and not first.done:
            # Loading the model now adds the chunks of questions, which 0.1.0 made at the launch.
            job.chunks.filter(stage=1).delete()
        elif job.kind in ENDED:
            job.chunks.filter(done=False).delete()
        if job.state != "done" and not job.chunks.filter(done=False).exists():
            job.state, job.error, job.finished_at = "done", ENDED.get(job.kind, ""), timezone.now()
        job.save()


class Migration(migrations.Migration):
    dependencies = [("annotation", "0022_typed_jobs")]

    operations = [migrations.RunPython(upgrade, migrations.RunPython.noop)]
