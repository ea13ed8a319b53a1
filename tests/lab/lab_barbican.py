# mypy: disable-error-code="import-not-found"
"""Barbican's API. Its own WSGI module looks for the pipeline only in /etc."""

from paste import deploy
from settings import SHIPPED

application = deploy.loadapp(f"config:{SHIPPED}/barbican/barbican-api-paste.ini")
