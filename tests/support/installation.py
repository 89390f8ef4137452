"""A DiSQ installation of its own, driven through real processes."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.waiting import wait_for

PASSWORD = "correct-horse-battery"
ROOT = Path(__file__).parents[2]


class Installation:
    def __init__(self, home, postgres=None, **variables):
        """With a tests.support.servers.Postgres, it gets a new database there."""
        self.home = home
        self.postgres = postgres
        self.variables = variables
        if postgres and "DATABASE_URL" not in variables:
            self.variables["DATABASE_URL"] = postgres.new_database()
        self.processes = []
        self.url = None

    @property
    def environment(self):
        # These would lead to the servers of whoever runs the tests.
        private = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "CELERY_BROKER_URL", "DISQ_URL")
        inherited = {name: value for name, value in os.environ.items() if name not in private}
        own = {"DISQ_HOME": str(self.home), "PYTHONPATH": str(ROOT)}
        if "PYTHONPATH" not in self.variables:  # another checkout has no such settings
            own["DJANGO_SETTINGS_MODULE"] = "tests.process_settings"
        return inherited | own | self.variables

    def copy(self, home):
        shutil.copytree(self.home, home)
        variables = dict(self.variables)
        if self.postgres:
            variables["DATABASE_URL"] = self.postgres.new_database(like=variables["DATABASE_URL"])
        return Installation(home, self.postgres, **variables)

    def query(self, statement):
        """Runs SQL, which is far quicker than starting a process."""
        if self.postgres:
            return self.postgres.execute(statement, self.variables["DATABASE_URL"])
        path = self.home / "disq.sqlite3"
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    def run(self, *arguments, stdin=None, fails=False):
        """Runs `disq ARGUMENTS` to its end. A failure must be a message, never a traceback."""
        result = self._python("-m", "disqsite", *arguments, stdin=stdin)
        assert (result.returncode != 0) == fails, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def shell(self, code):
        """Runs Python with Django set up on this installation, and gives what it prints."""
        start = "from disqsite.startup import start_django; start_django()\n"
        result = self._python("-c", start + code)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self, *arguments, **variables):
        """Starts `disq ARGUMENTS`. The process's `log` is the path of what it prints."""
        self.home.mkdir(exist_ok=True)
        log = self.home / f"process-{len(self.processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "disqsite", *map(str, arguments)],
                env=self.environment | variables,
                stdout=file,
                stderr=subprocess.STDOUT,
                # A shell's background job ignores Ctrl-C, and so would all that it starts.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *arguments, **variables):
        server = self.start("serve", "--port", "0", *arguments, **variables)

        def address():
            assert server.poll() is None, server.log.read_text()
            return re.search(r"DiSQ is at (\S+)/ ", server.log.read_text())

        self.url = wait_for(address)[1]
        return server

    def stop(self):
        for process in self.processes:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        for process in self.processes:
            try:
                process.wait(timeout=20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _python(self, *arguments, stdin=None):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=900,
        )
