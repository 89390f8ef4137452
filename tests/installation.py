"""A DiSQ installation of its own, driven through real processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.waiting import wait_for

PASSWORD = "correct-horse-battery"
ROOT = Path(__file__).parent.parent


class Installation:
    def __init__(self, home, **variables):
        self.home = home
        self.variables = variables
        self.processes = []
        self.url = None

    @property
    def environment(self):
        inherited = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
        return inherited | {"DISQ_HOME": str(self.home), "PYTHONPATH": str(ROOT)} | self.variables

    def copy(self, home):
        shutil.copytree(self.home, home)
        return Installation(home, **self.variables)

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

    def start(self, *arguments):
        """Starts `disq ARGUMENTS`. The process's `log` is the path of what it prints."""
        self.home.mkdir(exist_ok=True)
        log = self.home / f"process-{len(self.processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "disqsite", *map(str, arguments)],
                env=self.environment,
                stdout=file,
                stderr=subprocess.STDOUT,
            )
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *arguments):
        server = self.start("serve", "--port", "0", *arguments)

        def address():
            assert server.poll() is None, server.log.read_text()
            return re.search(r"DiSQ is at (\S+)/ ", server.log.read_text())

        self.url = wait_for(address)[1]
        return server

    def stop(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(timeout=20)
            except subprocess.TimeoutExpired:
                process.kill()

    def _python(self, *arguments, stdin=None):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=900,
        )
