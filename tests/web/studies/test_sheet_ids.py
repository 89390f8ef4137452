"""A file of labels goes only into a study that asked the same questions."""

import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.banks.services import freeze_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Assignment, Study
from annotation.studies.design.services import create_study
from annotation.studies.results import label_files
from annotation.studies.results.label_imports import import_file
from disq.errors import DisqError
from disq.readers import read_corpus
from evaluation.ceilings.services import create_ceiling
from tests.support.banks import DEMO
from tests.support.studies import demo_corpus, make_study


@pytest.fixture(params=["ceilings", "two corpora"])
def studies(request, db):
    """Two studies whose items have the same positions, and other texts."""
    if request.param == "ceilings":
        design = {"bank": freeze_bank(None, demo_corpus())}
        both = [create_ceiling(None, name=f"s{n}", sample=1, seed=n, **design) for n in (1, 2)]
        return sorted(both, key=lambda study: study.items.count())
    other = import_corpus(None, "other", read_corpus([DEMO]))
    for discourse in other.discourses.all():
        discourse.events.update(text="Something else happened")
    return make_study(size=4), create_study(None, name="other", corpus=other, size=4)


def as_before_the_upgrade(studies):
    Study.objects.update(sheet_key=0)
    return [Study.objects.get(pk=study.pk) for study in studies]


def filled(study, path, columns=None):
    rows = list(
        csv.DictReader(io.StringIO("".join(label_files.sheet_lines(study)).lstrip("\ufeff")))
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row | {"rater": "kim", "label": "yes"} for row in rows)
    return path


def test_a_sheets_ids_belong_to_one_study(studies, tmp_path, admin, as_user):
    own, other = studies
    path, client = filled(own, tmp_path / "a.csv", ["item", "rater", "label"]), as_user(admin)
    file = SimpleUploadedFile("a.csv", path.read_bytes())
    page = client.post(reverse("study-import", args=[other.pk]), {"file": file}, follow=True)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    route = f"/api/v1/studies/{other.pk}/labels/"
    reply = client.post(route, {"labels": rows}, content_type="application/json")
    assert "has no item" in page.text and "has no item" in reply.text
    assert not Assignment.objects.exists()
    assert import_file(None, own, path).added == own.items.count()


def test_an_older_sheet_is_known_by_its_text(studies, tmp_path, admin, as_user):
    own, other = as_before_the_upgrade(studies)
    path = filled(own, tmp_path / "a.csv")
    with pytest.raises(DisqError, match="another study's"):
        import_file(None, other, path)
    body = {"labels": list(csv.DictReader(io.StringIO(path.read_text("utf-8"))))}
    wrong, right = (
        as_user(admin).post(
            f"/api/v1/studies/{one.pk}/labels/", body, content_type="application/json"
        )
        for one in (other, own)
    )
    assert "another study's" in wrong.text and right.json()["added"] == own.items.count()


def test_an_older_sheet_without_its_text_must_fit_only_one_study(studies, tmp_path):
    own, other = as_before_the_upgrade(studies)
    path = filled(own, tmp_path / "a.csv", ["item", "rater", "label"])
    with pytest.raises(DisqError, match="fit another study too"):
        import_file(None, other, path)
    Study.objects.filter(pk=other.pk).update(sheet_key=1)
    assert import_file(None, own, path).added == own.items.count()


@pytest.mark.parametrize("studies", ["two corpora"], indirect=True)
def test_an_export_is_refused_where_its_names_mean_other_texts(studies, tmp_path):
    own, other = studies
    import_file(None, own, filled(own, tmp_path / "a.csv"))
    (tmp_path / "b.csv").write_text("".join(label_files.label_lines(own, "csv")), "utf-8")
    with pytest.raises(DisqError, match="another study's"):
        import_file(None, other, tmp_path / "b.csv")
