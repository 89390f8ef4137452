import json
import shutil
from zipfile import ZipFile

import pytest

from tests.release.kept import RELEASES, lost_rows
from tests.support.installation import ROOT, Installation

pytestmark = pytest.mark.slow

FACTS = """
import json
from annotation.models import Bank, Label, User
from evaluation.models import Run
print(json.dumps({
    "banks": {str(bank): bank.hash for bank in Bank.objects.all()},
    "labels": [[str(label.key), label.action, label.comment, label.created_at.isoformat()]
               for label in Label.objects.order_by("pk")],
    "people": dict(User.objects.values_list("username", "role")),
    "runs": [[run.answers.count(), run.report["overall"]] for run in Run.objects.order_by("pk")],
}))
"""
EXPORTS = [
    ("export", "corpus", "demo"),
    ("export", "bank", "demo@1", "--format", "json"),
    ("export", "bank", "demo", "--format", "jsonl"),
    ("export", "bank", "demo", "--format", "csv"),
    ("export", "labels", "pilot"),
    ("export", "labels", "pilot", "--format", "csv"),
    ("export", "answers", "1"),
    ("questions", "demo"),
]
NEXT_MIGRATION = """
import os
from django.db import migrations, models

def mark(apps, editor):
    if "POWER_CUT" in os.environ:
        os._exit(1)
    apps.get_model("annotation", "Corpus").objects.update(later="migrated")

class Migration(migrations.Migration):
    atomic = False
    dependencies = [("annotation", {last!r})]
    operations = [
        migrations.AddField("corpus", "later", models.TextField(null=True)),
        migrations.AddField("study", "later", models.TextField(default="")),
        migrations.RunPython(mark, migrations.RunPython.noop),
    ]
"""
HALF_DELETE = """
from annotation.platform.storage.batches import erase
from annotation.models import Corpus, Study
from disqsite.upkeep import deleting
import annotation.models.jobs; annotation.models.jobs.SMALL = 0
deleting.delete(None, Corpus.objects.get(), agreed=99)
list(erase(Study._base_manager.all()))  # the job's first step
"""
NEW_STUDY = """
from annotation.platform.jobs.working import work_until_idle
from annotation.models import User
from tests.support.lab import add_corpus, add_labels, add_study
study = add_study(add_corpus("new"), [User.objects.get(username="rule-a")])
add_labels(study.members.get(), ["yes", "no"])
work_until_idle()
"""


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("full"))
    site.shell(
        "from evaluation.models import Audit\n"
        "from tests.support.lab import fill_lab\n"
        "Audit.objects.create(study=fill_lab().studies.get(), claims=[['D', 0, 0, '', '', None]])"
    )
    return site


@pytest.fixture(scope="module")
def backup(full, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    full.run("backup", folder)
    [path] = folder.iterdir()
    return path


@pytest.fixture
def next_release(tmp_path):
    """The variables that make a process the next release, which has one more migration."""
    package = shutil.copytree(ROOT / "annotation/migrations", tmp_path / "next/next_migrations")
    last = max(path.stem for path in package.glob("0*.py"))
    (package / "9999_later.py").write_text(NEXT_MIGRATION.format(last=last))
    (package.parent / "next_settings.py").write_text(
        "from disqsite.settings import *\nMIGRATION_MODULES = {'annotation': 'next_migrations'}"
    )
    return {"DJANGO_SETTINGS_MODULE": "next_settings", "PYTHONPATH": f"{ROOT}:{package.parent}"}


def exports(site):
    """All in one process, since each start takes a second or two."""
    return site.shell(
        "from disqsite.cli import app\n"
        f"for command in {EXPORTS}: app(command, standalone_mode=False)"
    )


def tables(path):
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".jsonl")]
        return {name: [*map(json.loads, archive.read(name).splitlines())] for name in names}


def altered(backup, path, member, change):
    with ZipFile(backup) as source, ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, change(source.read(name)) if name == member else source.read(name)
            )
    return path


def test_from_sqlite_to_postgresql_and_back_nothing_changes(full, backup, postgres, tmp_path):
    assert backup.stat().st_mode & 0o077 == 0
    original = tables(backup)
    assert [name for name, rows in original.items() if not rows] == []
    server, laptop = Installation(tmp_path / "server", postgres), Installation(tmp_path / "laptop")
    server.run("restore", backup)
    assert exports(server) == exports(full)
    server.run("user", "add", "next")  # its id must follow the restored ones
    server.run("backup", tmp_path / "from-server.zip")
    laptop.run("restore", tmp_path / "from-server.zip")
    laptop.run("backup", tmp_path / "from-laptop.zip")
    for name, rows in tables(tmp_path / "from-laptop.zip").items():
        added = {"annotation.auditentry.jsonl": 3, "annotation.user.jsonl": 1}.get(name, 0)
        assert rows[: len(rows) - added] == original[name]


def test_what_only_sqlite_can_hold_is_cleaned_for_postgresql(full, postgres, tmp_path):
    laptop, server = full.copy(tmp_path / "laptop"), Installation(tmp_path / "server", postgres)
    laptop.shell(
        "from evaluation.models import Run\n"
        "Run.objects.update(provenance={'a' + chr(0): ['b' + chr(0) + chr(0xD800)]})"
    )
    laptop.run("backup", tmp_path / "odd.zip")
    server.run("restore", tmp_path / "odd.zip")
    stored = server.query("SELECT DISTINCT provenance::text FROM evaluation_run")
    assert stored == [('{"a": ["b?"]}',)]


@pytest.mark.parametrize("on_server", [False, True])
def test_a_backup_is_of_one_moment_and_blocks_no_writer(backup, postgres, tmp_path, on_server):
    site = Installation(tmp_path / "home", postgres if on_server else None)
    site.run("restore", backup)
    # After each table is read, another connection changes two tables together.
    site.shell(
        f"""
import pathlib, threading
from django.db import transaction
from annotation.models import AuditEntry, Verdict
from disqsite.upkeep import backup

@transaction.atomic
def write():
    mark = str(AuditEntry.objects.count())
    AuditEntry.objects.create(action=mark)
    Verdict.objects.update(reasoning=mark)

def read_then_write(table, read=backup.read_table):
    yield from read(table)
    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    writer.join(20)
    assert not writer.is_alive()

write()
backup.read_table = read_then_write
backup.write_backup(pathlib.Path({str(tmp_path / "busy.zip")!r}))
"""
    )
    held = tables(tmp_path / "busy.zip")
    entries, verdicts = held["annotation.auditentry.jsonl"], held["annotation.verdict.jsonl"]
    mark = str(len(entries) - 1)
    assert all(mark in row for row in (entries[-1], *verdicts))
    assert site.query("SELECT count(*) FROM annotation_auditentry")[0][0] > len(entries) + 10


def test_a_restore_that_fails_leaves_the_database_empty(full, backup, tmp_path):
    site = Installation(tmp_path / "home")
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-500])
    labels = "annotation.label.jsonl"
    bad = {
        "No such file": tmp_path / "missing.zip",
        "is damaged": tmp_path / "cut.zip",
        "has 12 rows, not 13": altered(
            backup, tmp_path / "a", labels, lambda b: b.split(b"\n", 1)[1]
        ),
        "foreign key": altered(
            backup, tmp_path / "b", "annotation.study.jsonl", lambda b: b.replace(b"[1,", b"[7,", 1)
        ),
    }
    for cause, path in bad.items():
        assert cause in site.run("restore", path, fails=True).stderr
    site.run("restore", backup)
    assert "is not empty" in site.run("restore", backup, fails=True).stderr
    assert site.shell(FACTS) == full.shell(FACTS)


def test_a_backup_replaces_only_a_backup_and_only_when_whole(full, backup, tmp_path):
    assert (
        "is not a DiSQ backup" in full.run("backup", full.home / "disq.sqlite3", fails=True).stderr
    )
    earlier = shutil.copy(backup, tmp_path / "nightly.zip")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
    told = full.shell(
        f"{limit}import sys; sys.argv[1:] = ['backup', '{earlier}']\n"
        "from disqsite.cli import main\n"
        "try: main()\nexcept SystemExit as end: print(end)"
    )
    assert "cannot write (File too large)" in told
    assert [*tmp_path.iterdir()] == [earlier]
    assert earlier.read_bytes() == backup.read_bytes()


def test_the_fetched_wording_travels_too(full, tmp_path):
    site, moved = full.copy(tmp_path / "home"), Installation(tmp_path / "moved")
    (site.home / "paper-wording.toml").write_text("task = 'é'")
    site.run("backup", tmp_path / "backup.zip")
    moved.run("restore", tmp_path / "backup.zip")
    assert (moved.home / "paper-wording.toml").read_text() == "task = 'é'"


def test_every_releases_backup_restores_through_later_migrations(next_release, postgres, tmp_path):
    assert RELEASES
    for release in RELEASES:
        site = Installation(tmp_path / release.name, postgres, **next_release)
        site.run("user", "list")  # leaves empty tables that are newer than the backup's
        site.run("restore", release / "backup.zip")
        site.run("backup", tmp_path / "again.zip")
        assert lost_rows(release, tmp_path / "again.zip") == []
        assert site.query("SELECT DISTINCT later FROM annotation_corpus") == [("migrated",)]


def test_the_doctor_says_so_if_it_was_the_one_to_upgrade(full, next_release, tmp_path):
    later = Installation(full.copy(tmp_path / "home").home, **next_release)
    said = later.run("doctor").stdout
    (copy,) = later.home.glob("before-upgrade-*")
    assert str(copy) in said


def test_an_upgrade_keeps_a_copy_and_its_data_is_refused_by_us(full, next_release, tmp_path):
    today = full.copy(tmp_path / "home")
    later = Installation(today.home, **next_release)
    assert "Upgraded the database" in later.run("user", "list").stderr
    later.run("backup", tmp_path / "later.zip")

    before = (today.home / "disq.sqlite3").read_bytes()
    assert "newer DiSQ" in today.run("serve", "--port", "0", fails=True).stderr
    assert (today.home / "disq.sqlite3").read_bytes() == before
    empty = Installation(tmp_path / "empty")
    assert "newer DiSQ" in empty.run("restore", tmp_path / "later.zip", fails=True).stderr
    assert empty.query("SELECT name FROM sqlite_master") == []

    [copy] = today.home.glob("before-upgrade-*")
    copy.replace(today.home / "disq.sqlite3")
    assert today.shell(FACTS) == full.shell(FACTS)


def test_an_interrupted_upgrade_changes_nothing(full, next_release, tmp_path):
    site, schema = full.copy(tmp_path / "home"), "SELECT sql FROM sqlite_master ORDER BY name"
    Installation(site.home, POWER_CUT="1", **next_release).run("user", "list", fails=True)
    assert site.query(schema) == full.query(schema)
    told = Installation(site.home, **next_release).run("user", "list").stderr
    shutil.move(told.partition("A copy from before is in ")[2].strip(), site.home / "disq.sqlite3")
    assert site.query(schema) == full.query(schema)
    assert site.shell(FACTS) == full.shell(FACTS)


def test_an_upgrade_frees_no_id(full, next_release, tmp_path):
    site = full.copy(tmp_path / "home")
    site.shell(HALF_DELETE)
    Installation(site.home, **next_release).run("user", "list")
    assert site.query("SELECT seq FROM sqlite_sequence WHERE name = 'annotation_study'") == [(1,)]


@pytest.mark.parametrize(("on_server", "has_ids"), [(False, True), (True, True), (False, False)])
def test_a_restored_deletion_spares_a_new_study(full, postgres, tmp_path, on_server, has_ids):
    old, path = full.copy(tmp_path / "old"), tmp_path / "backup.zip"
    old.shell(HALF_DELETE)
    old.run("backup", path)
    if on_server:
        between = Installation(tmp_path / "between", postgres)
        between.run("restore", path)
        between.run("backup", path)
    if not has_ids:  # as in a backup of 0.2.0
        path = altered(
            path, tmp_path / "b", "disq-backup.json", lambda b: b.replace(b"last_ids", b"other")
        )
    site = Installation(tmp_path / "new", postgres if on_server else None)
    site.run("restore", path)
    site.shell(NEW_STUDY)
    assert site.query("SELECT action FROM annotation_label ORDER BY id") == [("yes",), ("no",)]
    assert site.query("SELECT id FROM annotation_study") == [(2 if has_ids else 1,)]
    assert site.query("SELECT name FROM annotation_corpus") == [("new",)]


def test_processes_that_start_together_migrate_once(postgres, tmp_path):
    site = Installation(tmp_path / "home", postgres)
    started = [site.start("user", "list", DISQ_HOME=str(tmp_path / host)) for host in "abc"]
    assert [(process.wait(180), process.log.read_text()) for process in started] == [(0, "")] * 3


def test_sigterm_leaves_no_half_backup(full, tmp_path):
    stop_midway = f"""
import os, signal, sys, zipfile
from disqsite.cli import main
zipfile.ZipFile.close = lambda archive: archive.fp and os.kill(os.getpid(), signal.SIGTERM)
zipfile.ZipFile.__del__ = lambda archive: None
sys.argv = ["disq", "backup", {str(tmp_path)!r}]
try:
    main()
except SystemExit as ended:
    print(ended.code)
"""
    assert full.shell(stop_midway).split() == ["130"]
    assert list(tmp_path.iterdir()) == []
