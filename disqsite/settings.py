"""Django's settings, from environment variables."""

import os
import re
from pathlib import Path
from typing import Any

from disq.backends.base import configured_device
from disqsite import environment
from disqsite.one_host import claim_database

DISQ_HOME = environment.data_folder()
DISQ_DEVICE = configured_device()
DISQ_LEASE_SECONDS = environment.lease_seconds(os.environ.get("DISQ_LEASE_SECONDS") or "30")
DISQ_FETCH_URL = os.environ.get("DISQ_FETCH_URL") or "https://raw.githubusercontent.com"
DISQ_PAPER_WORDING = DISQ_HOME / "paper-wording.toml"
# The function that works on one chunk of each kind of job.
DISQ_JOB_HANDLERS = {
    "import": "annotation.corpora.importing.uploads.handle",
    "extract": "annotation.events.work.handle",
    "judge": "annotation.judges.work.handle",
    "verdicts": "annotation.judges.verdict_files.handle",
    "judge-scores": "annotation.studies.results.judge_scores.handle",
    "study": "annotation.studies.design.services.handle",
    "labels": "annotation.studies.results.label_uploads.handle",
    "freeze": "annotation.banks.freezing.handle",
    "compare": "annotation.banks.comparing.handle",
    "launch": "evaluation.runs.preparing.handle",
    "pilot": "evaluation.runs.pilots.handle",
    "run": "evaluation.runs.work.handle",
    "answers": "evaluation.runs.importing.uploads.handle",
    **dict.fromkeys(
        ("suspects", "mends", "audit", "next-version"), "evaluation.audits.work.handle"
    ),
    "delete": "disqsite.upkeep.deleting.handle",
}

DATA_UPLOAD_MAX_NUMBER_FILES = 500  # each may hold a file descriptor
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # a form has a field for each ticked annotator

DEBUG = False
SECRET_KEY = os.environ.get("DISQ_SECRET_KEY") or environment.secret_key(DISQ_HOME)
ROOT_URLCONF = "disqsite.urls"
WSGI_APPLICATION = "disqsite.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False

# The public URL determines the host, the sub-path and HTTPS.
DISQ_URL = environment.public_url(os.environ.get("DISQ_URL", ""))
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
FORCE_SCRIPT_NAME = DISQ_URL.path or None
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = DISQ_URL.path + "/"
SESSION_COOKIE_NAME = "disq-session"  # another Django site may share the host
if DISQ_URL.netloc:
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", DISQ_URL.netloc))
    CSRF_TRUSTED_ORIGINS = [f"{DISQ_URL.scheme}://{DISQ_URL.netloc}"]
if DISQ_URL.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = DISQ_URL.netloc
    SECURE_REDIRECT_EXEMPT = [r"(^|/)healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "django.contrib.auth",
    "annotation",
    "evaluation",
    "django.contrib.admin",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "annotation.pages.common.middleware.content_security_policy",
    "annotation.pages.common.once.release_repeats",  # only once the session is saved
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "annotation.pages.common.middleware.RequireSignIn",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "annotation.pages.common.middleware.ExplainErrors",
    "annotation.pages.common.once.SubmitOnce",
]
CSRF_FAILURE_VIEW = "annotation.pages.common.once.expired_form"
# A message in a cookie would be lost with the reply to the first click of a double click.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

# A wheel carries templates/, static/ and docs/ in this package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
DISQ_MANUAL = _ASSETS / "docs"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "annotation.pages.common.tags",
                "annotation.pages.studies.tags",
                "disqsite.home.steps",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
        },
    }
]
STATIC_URL = DISQ_URL.path + "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": environment.database(os.environ.get("DATABASE_URL", ""), DISQ_HOME)}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    claim_database(Path(DATABASES["default"]["NAME"]))  # here, before any connection opens it

AUTH_USER_MODEL = "annotation.User"
AUTHENTICATION_BACKENDS = ["annotation.platform.accounts.throttle.ThrottledBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "annotation.api.policy.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["annotation.api.policy.ByRole"],
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {
        "user": environment.api_rate(os.environ.get("DISQ_API_RATE") or "600")
    },
    "DEFAULT_PAGINATION_CLASS": "annotation.api.policy.Pages",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "annotation.api.policy.AnyAccept",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "annotation.api.errors.handle",
    "UNICODE_JSON": False,  # an error may repeat input that is no valid Unicode
}
SPECTACULAR_SETTINGS = {
    "TITLE": "DiSQ",
    "VERSION": "1",
    "SERVERS": [{"url": DISQ_URL.path or "/"}],
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["annotation.api.policy.ByRole"],
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["annotation.api.errors.add_to_schema"],
}

CELERY_BROKER_URL = environment.broker(os.environ.get("CELERY_BROKER_URL", ""))
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"polling_interval": 0.1}
if not CELERY_BROKER_URL.startswith("memory:"):
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
    }
    # Together these make a busy worker leave messages to idle ones.
    CELERY_TASK_ACKS_LATE = True
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
if CELERY_BROKER_URL.startswith("rediss:"):  # by default, Celery checks no certificate
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_REDIRECT_STDOUTS = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
