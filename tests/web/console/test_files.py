"""What a browser does not show of sending files: stale previews, and the question about a first file's account."""

import pytest

from app.intake.uploads.run import run_uploads
from tests.support import scalar, sql
from tests.support.console import alert
from tests.support.return_files import bradesco, title
from tests.support.sheets import row, sheet

pytestmark = pytest.mark.usefixtures("audited", "broker", "bank")


def preview(console, kind, data):
    path = console.submit(f"/arquivos/{kind}", files={"arquivo": ("a", data)}).headers["Location"]
    assert "Na fila" in console.get(f"{path}/andamento").text
    run_uploads()
    assert console.get(f"{path}/andamento").status_code == 204
    return path


def test_only_the_preview_that_was_seen_is_imported(console):
    path = preview(console, "planilha", sheet(row(1)))
    console.submit(f"{path}/ajuste", {"versao": 1, "mesma_referencia": "reissues"})
    run_uploads()

    assert alert(console.submit(f"{path}/importacao", {"versao": 1}))[0] == 409
    run_uploads()
    assert scalar("select count(*) from charges") == 0


def test_a_sources_first_file_is_imported_only_once_its_account_is_confirmed(console):
    path = preview(console, "retorno", bradesco(title(1)))

    assert "Confirme que a conta" in alert(console.submit(f"{path}/importacao", {"versao": 1}))[1]
    console.submit(f"{path}/importacao", {"versao": 1, "conferida": "main"})
    run_uploads()

    assert sql("select imported_by from return_files") == [("console:bia",)]


@pytest.mark.parametrize(
    ("kind", "data"), [("planilha", lambda: sheet(row(1))), ("retorno", lambda: bradesco(title(1)))]
)
def test_a_file_whose_source_is_not_known_asks_for_it(console, configure, kind, data):
    configure(SOURCES__OTHER__KIND="cnab")
    path = preview(console, kind, data())

    assert console.html(path).select_one("#fonte [name=padrao]")
    console.submit(f"{path}/ajuste", {"versao": 1, "padrao": "other"})
    run_uploads()

    assert "Importar 1" in console.html(path).text
