from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from pydantic_core import core_schema

from disq.errors import DisqError


class Role(models.TextChoices):
    ANNOTATOR = "annotator"
    RESEARCHER = "researcher"
    ADMIN = "admin"


class User(AbstractUser):
    role = models.CharField(max_length=10, choices=Role, default=Role.ANNOTATOR)
    limited = models.BooleanField(default=False, help_text="Sees only what they were given.")

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN or self.is_superuser

    @property
    def is_researcher(self) -> bool:
        """Admins are researchers too."""
        return self.role == Role.RESEARCHER or self.is_admin

    @property
    def sees_all(self) -> bool:
        return self.is_admin or (self.is_researcher and not self.limited)


class StoredById(models.Model):
    class Meta:
        abstract = True

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        """Lets a job's record hold this row, which is stored as its id."""

        def find(pk: int) -> "StoredById":
            if row := cls._default_manager.filter(pk=pk).first():
                return row
            raise DisqError(f"The {cls._meta.verbose_name} has been deleted. Choose again.")

        as_id = core_schema.plain_serializer_function_ser_schema(lambda row: row.pk)
        return core_schema.no_info_plain_validator_function(find, serialization=as_id)


class Made(StoredById):
    """Records who created a row and when. No creator means the command line."""

    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        abstract = True


class AuditEntry(Made):
    action = models.TextField()

    class Meta:
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return self.action
