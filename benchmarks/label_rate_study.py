"""Makes the study for `label_rate.py` and `stalls.py`, inside an installation."""

import json

from django.db.models import F
from django.test import Client
from django.utils import timezone

from annotation.models import Assignment, Corpus, Label, Member, Study, User


def signed_in(user: User) -> Client:
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    return client


def enrol(people: int, overlap: int, labels: int) -> None:
    """Prints each member's address, cookie and key. The first starts with so many labels."""
    names = [User.objects.create(username=f"script{n}").username for n in range(people)]
    design = {"name": "rate", "corpus": Corpus.objects.get().pk, "sampling": "all"}
    design |= {"overlap": overlap, "counterfactuals": 0, "annotators": names}
    admin = signed_in(User.objects.create(username="admin", role="admin"))
    reply = admin.post("/api/v1/studies/", design, content_type="application/json")
    assert reply.status_code == 201, reply.content
    study = Study.objects.get()
    study.members.update(read_guidelines=True)
    members = study.members.order_by("pk")
    add_labels(members[0], labels)
    for member in members:
        cookie = signed_in(member.user).cookies.output(attrs=[""], header="").strip()
        key = f"{member.pk}-{study.created_at.timestamp():.0f}"
        print(json.dumps([f"/studies/{study.pk}/labels/", cookie, key]))


def add_labels(member: Member, count: int) -> None:
    """Writes the rows that labelling the first items would, which would take minutes."""
    items = list(member.study.items.order_by("position").values_list("pk", flat=True)[:count])
    said = {"answer": "yes", "answered_at": timezone.now(), "has_slot": True}
    made = Assignment.objects.bulk_create(
        Assignment(member=member, item_id=item, **said) for item in items
    )
    Label.objects.bulk_create(Label(assignment=one, action="yes") for one in made)
    member.study.items.filter(assignments__member=member).update(free=F("free") - 1)
