"""Keeps an SQLite database on a network disk to one machine at a time.

Its write-ahead log needs memory that all its users share, so a second machine can corrupt it. Locks
do not always reach across machines, so each process leaves a mark beside the database instead.
"""

import atexit
import glob
import os
import re
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from disq.errors import DisqError

# As Linux and macOS name them. Clusters use all of these for home and scratch folders.
_NETWORK = re.compile(r"nfs4?|lustre|gpfs|beegfs|ceph|panfs|afs|cifs|smb3|smbfs|wekafs|fuse.sshfs")
marks = ExitStack()  # closing it removes this process's mark
atexit.register(marks.close)


def claim_database(database: Path) -> None:
    """Marks the database as in use here. Raises if another machine has it open."""
    database, host = database.resolve(), socket.gethostname()
    disk, prefix = "network" if _is_on_network(database) else "local", f"{database.name}-open-"
    # Mark first and look second, so that of two machines that start together, one sees the other.
    own = database.with_name(f"{prefix}{disk}-{os.getpid()}-{host}")
    with suppress(OSError):  # SQLite will say so itself, if it cannot write here
        own.touch()
        marks.callback(own.unlink, missing_ok=True)
    for mark in database.parent.glob(f"{glob.escape(prefix)}*-[0-9]*-*"):
        its_disk, process, its_host = mark.name.removeprefix(prefix).split("-", 2)
        if its_host == host and not psutil.pid_exists(int(process)):
            with suppress(OSError):
                mark.unlink()
        elif its_host != host and "network" in (disk, its_disk):  # to its server, a disk is local
            marks.close()
            raise DisqError(
                f"The machine {its_host} has {database} open, and a second machine could corrupt "
                "it. Stop DiSQ there, or set DISQ_HOME to a folder of this machine's own, or share "
                "PostgreSQL through DATABASE_URL. If DiSQ no longer runs there, delete the files "
                f"{database.with_name(prefix)}*-{its_host}"
            )


def _is_on_network(path: Path) -> bool:
    above = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    # Of two mounts in one place, such as autofs and then nfs, the later hides the earlier.
    mount = max(reversed(above), key=lambda each: len(each.mountpoint), default=None)
    return bool(mount and _NETWORK.fullmatch(mount.fstype))
