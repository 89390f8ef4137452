from django.urls import path

from annotation.judging import views

urlpatterns = [
    path("corpora/<int:pk>/build/", views.build, name="corpus-build"),
    path("corpora/<int:pk>/judges/", views.judges, name="corpus-judges"),
    path("corpora/<int:pk>/verdicts/", views.verdicts, name="corpus-verdicts"),
    path("judges/<int:pk>/continue/", views.go_on, name="judge-continue"),
    path("judges/examples.toml", views.examples, name="judge-examples"),
]
