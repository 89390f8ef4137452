import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "disqsite.settings")

app = Celery("disq", include=["annotation.platform.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()  # the web server's threads must find it too
