from django.urls import path

from annotation.corpora import upload_views, views

urlpatterns = [
    path("corpora/", views.corpus_list, name="corpora"),
    path("corpora/<int:pk>/", views.corpus_page, name="corpus"),
    path("corpora/<int:pk>/export.<slug:format>", views.corpus_export, name="corpus-export"),
    path("corpora/<int:pk>/licence/", views.corpus_licence, name="corpus-licence"),
    path("corpora/upload/", upload_views.new_upload, name="corpus-upload"),
    path("corpora/upload/<int:pk>/", upload_views.upload_page, name="upload"),
    path("corpora/upload/<int:pk>/skipped.csv", upload_views.skipped_rows, name="upload-skipped"),
    path("corpora/upload/<int:pk>/discard/", upload_views.discard_upload, name="upload-discard"),
]
