import pytest

from app.intake.sheets import staging


@pytest.fixture(autouse=True)
def small_pages(audited, configure, monkeypatch):
    """So that what spans rows also spans pages."""
    configure(SOURCES__MAIN__KIND="cnab")
    monkeypatch.setattr(staging, "PAGE_ROWS", 2)
