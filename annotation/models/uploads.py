from django.db import models
from django.urls import reverse

from annotation.models.corpora import Corpus
from annotation.models.jobs import Job
from annotation.models.people import Made


class Upload(Made):
    """Files that await import, kept in the database since workers may be on other hosts."""

    title = models.TextField()
    size = models.PositiveBigIntegerField()  # bytes, once unpacked
    options = models.JSONField(default=dict, blank=True)  # a disq.readers.ReadOptions
    preview = models.JSONField(null=True, blank=True)  # what importing with those options gives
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

    @property
    def unreadable(self) -> bool:
        return not self.preview or bool(self.preview["problem"])


class UploadPart(models.Model):
    """A piece of an uploaded file. Pieces are joined in primary key order."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    file_name = models.TextField()
    data = models.BinaryField()


class ImportReport(models.Model):
    """What a corpus's import warned of and skipped. Corpora of the first release have none."""

    corpus = models.OneToOneField(Corpus, models.CASCADE, related_name="report")
    warnings = models.JSONField(default=list, blank=True)
    skipped_rows = models.BinaryField(default=b"", blank=True)  # compressed CSV
