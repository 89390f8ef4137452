"""Two machines never have one SQLite file open. Their names and mounts are made up here."""

import os
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from disq.errors import DisqError
from disqsite import one_host
from tests.support.installation import Installation


@pytest.fixture
def start(monkeypatch, tmp_path):
    def on(host, *mounts):
        """Claims the database as a process of that host would, and gives a way to end it."""
        listed = [SimpleNamespace(mountpoint="/", fstype="ext4")]
        listed += [SimpleNamespace(mountpoint=str(tmp_path), fstype=kind) for kind in mounts]
        monkeypatch.setattr("psutil.disk_partitions", lambda all: listed)
        monkeypatch.setattr("socket.gethostname", lambda: host)
        monkeypatch.setattr(one_host, "marks", marks := ExitStack())
        one_host.claim_database(tmp_path / "disq.sqlite3")
        return marks.close

    return on


@pytest.mark.parametrize(
    ("first", "second"),
    [(["autofs", "nfs4"], ["nfs"]), (["lustre"], ["lustre"]), (["xfs"], ["nfs"]), (["nfs"], [])],
)
def test_a_second_machine_waits_until_the_first_has_ended(start, tmp_path, first, second):
    end = start("node-1", *first)
    with pytest.raises(DisqError, match="The machine node-1 has"):
        start("node-2", *second)
    end()
    start("node-2", *second)()
    assert not list(tmp_path.iterdir())


def test_one_machine_and_its_containers_are_not_held_up(start, tmp_path):
    for host, mount in [("a", "nfs"), ("a", "nfs")]:
        end = start(host, mount)
    end()
    start("container-1")
    start("container-2")
    assert len(list(tmp_path.iterdir())) == 2


def test_a_killed_process_is_forgotten_by_its_own_machine(start, monkeypatch):
    start("node-1", "nfs")
    monkeypatch.setattr("psutil.pid_exists", lambda pid: pid == os.getpid())
    monkeypatch.setattr("os.getpid", lambda: 1)
    start("node-1", "nfs")()
    start("node-2", "nfs")


def test_a_command_is_refused_before_it_opens_the_database(tmp_path):
    (mark := tmp_path / "disq.sqlite3-open-network-7-elsewhere").touch()
    assert "machine elsewhere has" in Installation(tmp_path).run("backup", fails=True).stderr
    assert list(tmp_path.glob("disq.sqlite3*")) == [mark]
