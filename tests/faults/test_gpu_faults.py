"""A GPU that fails under a real worker, and the Compose file's GPU worker."""

import re
import shlex
import subprocess
import sys

import pytest
import yaml

from tests.support.installation import ROOT

pytestmark = pytest.mark.slow

WORKER_WITH_A_BROKEN_GPU = """
import sys
from unittest.mock import Mock
from disqsite.startup import start_django
start_django()
from annotation.platform.jobs.services import start_job
from annotation.models import Chunk
from disqsite.worker import run_worker
from django.conf import settings

sys.modules["torch"] = torch = Mock()
torch.cuda.device_count.return_value = 1
torch.cuda.synchronize.side_effect = RuntimeError("CUDA error: an illegal memory access")
handle = torch.cuda.synchronize
settings.DISQ_JOB_HANDLERS = {"run": "__main__.handle"}
start_job(None, kind="run", title="Ask", queue="interrogate", unit="questions", chunks=[Chunk()])
run_worker(["interrogate"])
"""


def test_a_worker_ends_after_a_sticky_cuda_error_and_leaves_its_chunk(disq):
    command = [sys.executable, "-c", WORKER_WITH_A_BROKEN_GPU]
    environment = disq.environment | {"DISQ_DEVICE": "cpu"}
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1 and "the GPU has failed" in ended.stderr, ended.stderr
    assert disq.query("SELECT lease, attempts FROM annotation_chunk") == [("", 1)]
    assert disq.query("SELECT state FROM annotation_job") == [("running",)]
    assert disq.query("SELECT name FROM annotation_worker") == []


def test_the_documented_gpu_settings_give_each_queue_one_kind_of_worker():
    """A run that a CPU and a GPU share stops, since `auto` gives them different dtypes."""
    manual = (ROOT / "docs/deployment.md").read_text()
    (lines,) = re.findall(r"printf '(COMPOSE_PROFILES.*)\\n' >> .env", manual)
    variables = dict(line.split("=") for line in lines.split(r"\n"))
    queues = []
    for service in yaml.safe_load((ROOT / "compose.yaml").read_text())["services"].values():
        if "build" in service and set(service.get("profiles", ())) <= {
            variables["COMPOSE_PROFILES"]
        }:
            command = re.sub(
                r"\$\{(\w+):-.*?\}", lambda name: variables[name[1]], service["command"]
            )
            words = shlex.split(command)
            queues += words[words.index("--queues") + 1].split(",")
    assert sorted(queues) == ["interrogate", "judge", "light", "srl"]
