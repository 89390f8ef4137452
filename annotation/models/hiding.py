from typing import Any

from django.db import models


class ReadyOnly(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(ready=True)


class Hideable(models.Model):
    """A row that `objects` leaves out while it is written or deleted. `_base_manager` has all."""

    ready = models.BooleanField(default=True, db_default=True)

    objects = ReadyOnly()

    class Meta:
        abstract = True
