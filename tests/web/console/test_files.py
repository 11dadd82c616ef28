"""What a browser does not show of sending files: stale previews, and the question about a first file's account."""

import pytest

from app.intake.uploads.run import run_uploads
from tests.support import scalar, sql
from tests.support.console import alert
from tests.support.return_files import bradesco, import_file, title
from tests.support.sheets import row, run, sheet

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


def test_a_source_that_is_chosen_for_an_unknown_account_leaves_the_other_files_with_theirs(console, configure):
    configure(SOURCES__OTHER__KIND="cnab")
    import_file(bradesco(title(1)))
    files = [
        ("arquivo", (name, bradesco(title(2), company=account, sequence=2)))
        for name, account in (("a", 4455667), ("b", 9))
    ]
    path = console.submit("/arquivos/retorno", files=files).headers["Location"]
    run_uploads()

    console.submit(f"{path}/ajuste", {"versao": 1, "padrao": "other"})
    run_uploads()

    assert [file["source"] for file in scalar("select result from uploads")] == ["main", "other"]
    assert "R$\N{NO-BREAK SPACE}200,00" in console.html(path).text


def test_instalments_are_found_by_the_reference_that_their_sheet_gave(console):
    run(*(row(n, reference="005002", customer_reference="C-1", parcela=n) for n in (1, 2)))

    assert all(f"005002/{n}" in console.html("/busca?q=005002").text for n in (1, 2))
