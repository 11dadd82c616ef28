import pytest

from app.db.connection import connection
from app.db.statement import LONG_LIST, Statement

ECHO = Statement("echo", "select :texts::text[]")


@pytest.mark.parametrize("text", ["a, b", "{ção}", "null", "NULL", " ", "", None, 'a"b', "a\\b", "a\nb", "'"])
def test_a_long_list_arrives_as_it_was(database, text):
    texts = [text] * (LONG_LIST + 1)
    with connection():
        assert ECHO.row(texts=texts) == (texts,)
