import atexit
import os
import shutil
import tempfile

os.environ["DISQ_HOME"] = tempfile.mkdtemp(prefix="disq-tests-")
atexit.register(shutil.rmtree, os.environ["DISQ_HOME"], ignore_errors=True)
# The tests must never reach the servers of whoever runs them.
os.environ.pop("DATABASE_URL", None)
os.environ.pop("CELERY_BROKER_URL", None)

from disqsite.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
