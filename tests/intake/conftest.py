import pytest

from tests.support.ledger import day


@pytest.fixture
def cnab_source(configure):
    configure(SOURCES__MAIN__KIND="cnab", SOURCES__MAIN__START_DAY=day(-400))
