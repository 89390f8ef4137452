"""The rows of a release's fixtures that no command makes. This runs inside the installation."""

from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from django.utils import timezone

from annotation.models import Bank, Corpus, Extraction, Label, Pair, Upload
from annotation.platform.accounts.services import create_user, limit_user
from annotation.platform.accounts.tokens import create_token
from annotation.studies.design import curating, members
from annotation.studies.design import services as design
from annotation.studies.labelling import stages
from annotation.studies.labelling.entries import Entry
from annotation.studies.labelling.saving import exchange
from annotation.studies.results.adjudication import adjudicate
from annotation.studies.results.label_imports import import_file
from disqsite.upkeep.deleting import delete
from tests.support.installation import PASSWORD


def add_study():
    """Adds people, and a study with every kind of item and label."""

    def send(member, assignment, action, **more):
        exchange(member, [Entry(uuid4(), assignment.token, action, milliseconds=1500, **more)])

    def label(member, actions):
        for action in actions.split():
            comment = 'Scripted: Zoë, "1 < 2"\n\u2028😀' if action == "flag" else ""
            send(member, exchange(member, []).in_hand[0], action, comment=comment)

    corpus, admin = Corpus.objects.get(), create_user(None, "admin", "admin", PASSWORD)
    users = [create_user(admin, f"script-{n}", "annotator", PASSWORD) for n in "abc"]
    plan = {"size": 24, "counterfactuals": 3, "annotators": users, "start": False}
    study = design.create_study(admin, name="pilot", corpus=corpus, **plan)
    curating.set_excluded(admin, study.items.filter(kind="sample").first(), True)
    for kind, right in [("gold", True), ("gold", False), ("practice", True)]:
        pair = Pair.objects.filter(items=None).first()
        curating.add_known_item(
            admin, study, pair, kind=kind, right_answer=right, explanation="Scripted."
        )
    study = design.open_study(admin, study)
    first, second, late = study.members.order_by("pk")
    for member in (first, second, late):
        stages.confirm_guidelines(member)
        while practice := stages.next_practice(member):
            stages.answer_practice(practice, True)

    sample = study.items.filter(kind="sample", excluded=False).order_by("-position")
    with TemporaryDirectory() as folder:
        path = Path(folder, "labels.csv")
        rows = [f"{sample[n].name},script-file,{said}" for n, said in enumerate(["yes", "no"])]
        path.write_text("\n".join(["item,rater,label", *rows]))
        import_file(admin, study, path, path.name)

    # The third annotator's items are given to the others before that annotator answers one.
    overdue = next(held for held in exchange(late, []).in_hand if held.item.kind == "sample")
    late.assignments.exclude(held_until=None).update(held_until=timezone.now() - timedelta(days=1))
    label(first, "yes no yes yes no yes yes flag no " + "yes yes no " * 6 + "skip yes yes")
    label(second, "yes yes yes yes no no flag unflag yes no " + "yes yes no " * 5)
    send(late, overdue, "no")
    answered = list(second.assignments.filter(item__kind="sample", answer="yes").order_by("-pk"))
    send(second, answered[0], "undo")
    send(second, answered[1], "no", revises=True)
    send(second, answered[2], "no")  # not marked as a revision, so it is kept but not applied
    ruled = [assignment.item for assignment in answered[1:4]]
    for item, holds in [(ruled[0], True), (ruled[1], False), (ruled[2], True), (ruled[2], None)]:
        adjudicate(admin, item, holds, "Scripted.")
    assert not late.assignments.get(pk=overdue.pk).has_slot
    assert set(Label.objects.values_list("action", flat=True)) == set(Label.Action.values)

    members.withdraw_invite(admin, members.create_invite(admin, study, days=1, uses=1))
    reader = create_user(admin, "reader", "researcher", PASSWORD)
    limit_user(admin, reader, limited=True, corpora=[corpus], studies=[study])
    create_token(admin, reader, "laptop")
    Extraction.objects.create(
        discourse=corpus.discourses.first(), extractor="rule", candidates=2, kept=2
    )
    upload = Upload.objects.create(title="waiting.csv", size=256)
    upload.parts.create(file_name="waiting.csv", data=bytes(range(256)))


def delete_newest_bank():
    delete(None, Bank.objects.latest("pk"), agreed=0)
