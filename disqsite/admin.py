"""Django's admin. It shows every table, and can edit only a few harmless fields."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.db import models
from django.http import HttpRequest

from annotation.pages.accounts.forms import SignInForm
from annotation.platform.accounts.services import audit
from disqsite.upkeep.schema import APPS

# None of these can change a score, or the text that a label was given for.
EDITABLE = {
    "corpus": {"licence", "credit"},
    "endpoint": {"url", "key_variable", "azure_version", "concurrency"},
    "job": {"title", "queue"},
    "user": {"username", "first_name", "last_name", "email"},
}
SECRETS = {"password", "digest", "name_digest", "token"}


class BackDoor(admin.ModelAdmin):
    list_display = ("pk", "__str__")
    show_full_result_count = False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [
            field.name
            for field in self.opts.concrete_fields
            if field.name not in SECRETS and not isinstance(field, models.BinaryField)
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        editable = EDITABLE.get(str(self.opts.model_name), set())
        return [name for name in self.get_fields(request) if name not in editable]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.opts.model_name in EDITABLE and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_data)  # a worker may be writing the other fields
        if fields := ", ".join(form.changed_data):
            audit(
                request.user, f"Edited {fields} of the {self.opts.verbose_name} {obj} in the admin"
            )


site = admin.AdminSite()
site.site_header = site.site_title = "DiSQ's tables"
site.login_form = SignInForm
for model in apps.get_models():
    if model._meta.app_label in APPS and not model._meta.is_composite_pk:
        site.register(model, BackDoor)
