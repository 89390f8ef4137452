from functools import cached_property

from django.db import models

from annotation.models.people import Made
from disq.questioning.protocol import Protocol


class ProtocolFile(Made):
    """A protocol that a user added. Runs, studies and judges each keep their own copy of it."""

    name = models.CharField(max_length=40, unique=True)
    text = models.TextField()  # the file as it was given
    data = models.JSONField()  # with all that it inherited then

    def __str__(self) -> str:
        return self.name

    @cached_property
    def protocol(self) -> Protocol:
        return Protocol(self.data)
