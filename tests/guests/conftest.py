import contextlib

import pytest

from tests.guests.fleet import Guests


@pytest.fixture
def guests(request):
    if not request.config.getoption("guests"):
        pytest.skip("needs --guests, and root")
    with contextlib.ExitStack() as parts:
        started = Guests(request.getfixturevalue("project"), parts)
        yield started
        print(started.logs())
