from django.core.wsgi import get_wsgi_application

import disqsite.celery  # noqa: F401 (names the settings, and lets pages wake workers)

application = get_wsgi_application()
