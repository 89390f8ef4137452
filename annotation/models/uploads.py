from django.db import models
from django.urls import reverse

from annotation.models.jobs import Job
from annotation.models.people import Made


class Upload(Made):
    """Files that wait to be confirmed. They lie here since workers share no folder with the web."""

    title = models.TextField()
    size = models.PositiveBigIntegerField()  # bytes, once unpacked
    options = models.JSONField(default=dict, blank=True)  # a disq.readers.ReadOptions
    preview = models.JSONField(null=True, blank=True)  # what they give with those options
    skipped_rows = models.BinaryField(default=b"", blank=True)  # compressed CSV
    name = models.CharField(max_length=100, blank=True)
    licence = models.TextField(blank=True)
    credit = models.TextField(blank=True)
    imported = models.BooleanField(default=False)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])


class UploadPart(models.Model):
    """A piece of one file. The pieces go together in the order of their keys."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    file_name = models.TextField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.file_name
