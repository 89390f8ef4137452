"""A researcher who was given one study learns nothing of the people in another."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.platform.accounts.services import limit_user
from tests.support.roads import send_file
from tests.support.studies import Annotator, make_study

HEADER = "item,rater,label,counted,inclusion_probability\n"


def labelled_by(name):
    study = make_study(f"with {name[-1]}", size=4)
    Annotator(study, name).work(lambda item: "no")
    return study


@pytest.fixture
def given():
    return make_study("given", size=4)


@pytest.fixture
def upload(given, as_user):
    def upload(user, rater, answer):
        row = f"{given.items.first()},{rater},{answer},true,1"
        file = SimpleUploadedFile("labels.csv", (HEADER + row).encode())
        address = reverse("study-import", args=[given.pk])
        return send_file(as_user(user), address, file=file).text

    return upload


@pytest.mark.parametrize("answer", ["no", "yes"])
def test_a_guess_at_another_studys_export_tells_nothing(given, upload, researcher, answer):
    labelled_by("crowd-id-7")
    limit_user(None, researcher, limited=True, studies=[given])
    page = upload(researcher, "A1", answer)
    assert "crowd-id-7" not in page
    assert "Ask an admin to import it" in page
    assert not given.members.exists()


def test_the_export_of_another_given_study_is_read_by_name(given, upload, researcher):
    labelled_by("crowd-id-7")
    limit_user(None, researcher, limited=True, studies=[given, labelled_by("ann")])
    upload(researcher, "A1", "no")
    upload(researcher, "bo", "no")
    assert {member.name for member in given.members.all()} == {"ann", "bo"}


def test_an_export_that_fits_two_peoples_labels_is_given_to_neither(given, upload, admin):
    for name in ("ann", "bo"):
        labelled_by(name)
    assert "could be the export of with n or with o" in upload(admin, "A1", "no")
    assert not given.members.exists()
