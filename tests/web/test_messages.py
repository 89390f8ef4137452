"""Messages read well wherever they are shown."""

import re

import pytest
from django.urls import reverse

from annotation.models import ProtocolFile
from annotation.pages.common.tags import without_flags
from annotation.platform.protocols.services import add_protocol
from tests.support.freezing import command
from tests.support.installation import ROOT
from tests.support.judging import run


def test_no_message_has_a_plural_in_brackets():
    packages = ("annotation", "disq", "disqsite", "evaluation")
    files = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    assert not [path for path in files if re.search(r"\} [a-z ]+\(s\)", path.read_text())]


@pytest.mark.parametrize(
    "flag",
    [
        "(`--events whole`)",
        "(--max-tokens)",
        "(in a command, --filter)",
        "(`disq extract --all`)",
        "(`disq endpoint add`)",
        "(in a command, --leave-out 'Sheet1 (2)')",
    ],
)
def test_a_page_leaves_out_a_commands_flag(flag):
    assert without_flags(f"Do (as I -- or you --say) so {flag}.") == "Do (as I -- or you --say) so."


def test_piped_progress_has_the_whole_title(tmp_path):
    name = "a-corpus-with-a-name-that-is-long-enough-to-fill-most-of-a-line-by-itself"
    (tmp_path / "c.csv").write_text("arg1,arg2,sense\nIt rained,We stayed in,result")
    run("import", tmp_path / "c.csv", "--name", name)
    assert re.search(f"{name}.* 1/1", command("extract", name, "--events", "whole").stderr)


def test_removing_a_protocol_asks_first(admin, as_user):
    add_protocol(None, b'extends = "standard-zh"', "own.toml")
    client, address = as_user(admin), reverse("protocol-remove", args=["own"])
    assert f'<a href="{address}"' in client.get(reverse("protocols")).text
    assert "Keep it" in client.get(address).text
    assert ProtocolFile.objects.exists()
    client.post(address)
    assert not ProtocolFile.objects.exists()
