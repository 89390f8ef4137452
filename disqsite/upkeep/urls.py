from django.urls import path

from disqsite.upkeep.views import confirm_delete, deletion

urlpatterns = [
    path("corpora/<int:pk>/delete/", confirm_delete, {"kind": "corpus"}, name="corpus-delete"),
    path("studies/<int:pk>/delete/", confirm_delete, {"kind": "study"}, name="study-delete"),
    path("banks/<int:pk>/delete/", confirm_delete, {"kind": "bank"}, name="bank-delete"),
    path("runs/<int:pk>/delete/", confirm_delete, {"kind": "run"}, name="run-delete"),
    path("deletions/<int:pk>/", deletion, name="deletion"),
]
