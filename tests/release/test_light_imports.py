import subprocess
import sys

from tests.support.installation import ROOT


def test_the_web_process_imports_no_model_library(disq):
    loaded = disq.shell(
        "import sys, disqsite.wsgi, disqsite.urls, disqsite.demo.setup\n"
        "from disq.backends import ModelSpec, count_tokens\n"
        "count_tokens(ModelSpec('.'), ['a prompt'])\n"
        "print(sorted({'torch', 'transformers'} & set(sys.modules)))"
    )
    assert loaded.strip() == "[]"


def test_help_imports_nothing_heavy():
    code = "import sys, disqsite.cli; print({'django', 'numpy', 'celery'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
