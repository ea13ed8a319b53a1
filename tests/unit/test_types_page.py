from tests.tools import types_page


def test_types_page_is_current():
    assert types_page.PAGE.read_text() == types_page.render(), "run: PYTHONPATH=.cache python -m tests.tools.types_page"
