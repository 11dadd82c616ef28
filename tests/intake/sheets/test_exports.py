"""An ERP's export loads as it is, or once a person has said what its columns are."""

import csv
import io

import pytest
from python_calamine import CalamineWorkbook

from app.intake.sheets import SheetMapping, UnknownColumns
from app.intake.sheets.template import blank_sheet
from tests.support import scalar, sql
from tests.support.ledger import settle_all
from tests.support.sheets import as_csv, counts, load, numbers, owed, row, run, sheet

EXPORT = """\
Colégio Exemplo - Contas a receber;;;;;;;;;;;;
Documento;Parcela;Aluno;Responsável;CPF;CNPJ;E-mail;Histórico;Banco;Nosso Número;Vencimento;Valor (R$);Situação
1001;1/2;Lia;Ana Souza;123.456.789-09;;ana@example.com, rui@example.com;Janeiro;Bradesco;19/00000000001-P;10/12/2026;1.150,00;Pago
1001;2/2;Lia;Ana Souza;123.456.789-09;;ana@example.com, rui@example.com;Fevereiro;Bradesco;19/00000000002-8;10/01/2027;1.150,00;Em aberto
1002;1/1;Téo;Oficina Ltda;;11.222.333/0001-81;;Material;Bradesco;;10/01/2027;80,00;Vencido
Total;;;;;;;;;;;2.380,00;
"""  # noqa: E501
STRANGE = [["Chave", "Quem", "Cadastro", "Montante", "Limite", "Obs"], ["A-1", "Ana", "7", "10,00", "04/01/2027", "x"]]
SAID = {
    "Chave": "reference",
    "quem": "customer_name",
    "Cadastro": "customer_reference",
    "Montante": "valor",
    "Limite": "data_vencimento",
}


def test_an_erps_export_loads_unedited(broker):
    imported = load(EXPORT.encode("windows-1252"))
    settle_all()

    assert (counts(imported), imported["totals"]["sheet"]) == ((3, 0, 0, []), "2380.00")
    assert owed() == {"1001/2": "1150.00", "1002": "80.00"}
    assert numbers() == {"1001/1": ["1"], "1001/2": ["2"], "1002": [None]}
    assert sql("select reference, name, email, other_emails from customers order by id") == [
        ("12345678909", "Ana Souza", "ana@example.com", ["rui@example.com"]),
        ("11222333000181", "Oficina Ltda", None, None),
    ]
    assert scalar("select description from charges where reference = '1001/2'") == "Fevereiro"


def test_a_row_with_two_documents_is_refused():
    rows = [{"cpf": "123.456.789-09", "cnpj": "11.222.333/0001-81"} | row(1)]
    del rows[0]["customer_document"]

    assert "dois CPF ou CNPJ" in run(*rows)["errors"][0]["message"]


@pytest.mark.parametrize("delimiter", ";,")
def test_unknown_titles_are_offered_with_their_first_rows(delimiter):
    with pytest.raises(UnknownColumns) as refusal:
        load(as_csv([["Relatório, janeiro"], *STRANGE], delimiter))

    assert [(column["title"], column["samples"]) for column in refusal.value.columns][::3] == [
        ("Chave", ["A-1"]),
        ("Montante", ["10,00"]),
    ]


def test_a_mapping_is_remembered_by_an_import_and_serves_next_months_sheet_in_any_order():
    load(as_csv(STRANGE), mapping=SheetMapping(SAID), dry_run=True)
    with pytest.raises(UnknownColumns):
        load(as_csv(STRANGE))

    load(as_csv(STRANGE), mapping=SheetMapping(SAID))
    next_month = [
        ["LIMITE", "Chave", "Quem", "Cadastro", "Montante", "E-mail"],
        ["04/02/2027", "A-2", "Ana", "7", "20,00", "ana@example.com"],
    ]
    load(as_csv(next_month))

    assert (owed(), scalar("select email from customers")) == ({"A-1": "10.00", "A-2": "20.00"}, "ana@example.com")
    assert counts(run(row(3))) == (1, 0, 0, [])


def test_the_command_names_the_titles_and_takes_a_mapping(liquida, tmp_path):
    (tmp_path / "erp.csv").write_bytes(as_csv(STRANGE))
    options = [f"--column={title}={field}" for title, field in SAID.items()]

    assert "--column TÍTULO=CAMPO. Os títulos são: Chave, Quem" in liquida("import", "erp.csv").stderr
    assert 'não tem a coluna "Nada"' in liquida("import", "erp.csv", *options, "--column", "Nada=status").stderr
    assert "use one of reference" in liquida("import", "erp.csv", "--column", "Chave=chave").stderr
    assert liquida("import", "erp.csv", *options).returncode == 0
    assert counts(liquida("import", "erp.csv", "--json").json()) == (0, 0, 1, [])


def test_errors_of_one_cause_are_told_once_with_a_count_and_examples(liquida, tmp_path):
    rows = [row(n, valor=f"1.{n:03}") for n in range(1, 301)] + [row(301, customer_email="nada")]
    (tmp_path / "a.csv").write_bytes(sheet(*rows))

    assert [(cause["count"], cause["rows"]) for cause in run(*rows)["error_causes"]] == [
        (300, [2, 3, 4, 5, 6]),
        (1, [302]),
    ]
    assert liquida("import", "a.csv").stdout.count("Erro") == 2


def test_the_refused_rows_come_as_a_sheet_that_loads_once_it_is_corrected():
    bad = row(2, reference="000123", valor="1.234", customer_name="=Ana", parcela="1/3")
    refused = io.BytesIO()

    run(row(1, parcela=""), bad, refused_to=refused)

    header, cells = csv.reader(io.StringIO(refused.getvalue().decode("utf-8-sig")), delimiter=";")
    assert (header[:3], cells[0], cells[2], cells[6]) == (["Linha", "Problema", "reference"], "3", '="000123"', "'=Ana")
    assert "ambíguo" in cells[1]
    assert counts(load(refused.getvalue().replace(b";1.234;", b";1.234,00;"))) == (1, 0, 0, [])
    assert sql("select c.reference, name from charges c join customers u on u.id = customer_id where c.id = 2") == [
        ("000123/1", "=Ana")
    ]


def test_the_templates_example_is_a_good_row_that_is_not_imported():
    header, example = (
        CalamineWorkbook.from_filelike(io.BytesIO(blank_sheet()))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )

    assert counts(load(blank_sheet())) == (0, 0, 0, [])
    imported = load(as_csv([header, ["A-1", *example[1:]]]))
    assert (counts(imported), imported["warnings"], owed()) == ((1, 0, 0, []), [], {"A-1/1": "1234.56"})


@pytest.mark.parametrize("whole", ["Valor", "Valor da fatura"])
def test_beside_an_instalment_column_the_instalments_own_amount_is_owed(whole):
    header = ["Fatura", "Parcela", whole, "Valor da parcela", "Vencimento", "Código do cliente", "Cliente"]

    load(as_csv([header, ["F", "1/3", "300,00", "100,00", "04/01/2027", "7", "Ana"]]))

    assert owed() == {"F/1": "100.00"}


def test_whether_nome_is_the_payer_or_the_pupil_is_asked_and_the_other_columns_follow_the_answer():
    header = [
        "Fatura",
        "Valor",
        "Vencimento",
        "Nome",
        "CPF",
        "E-mail",
        "Responsável",
        "CPF do resp.",
        "E-mail do resp.",
    ]
    pupil, payer = ["Lia", "123.456.789-09", "lia@example.com"], ["Ana", "987.654.321-00", "ana@example.com"]
    data = as_csv([header, ["F", "10,00", "04/01/2027", *pupil, *payer]])

    with pytest.raises(UnknownColumns, match=r"Nome.*Responsável"):
        load(data)
    load(data, mapping=SheetMapping({"Responsável": "customer_name"}))

    assert sql("select name, document, email from customers") == [("Ana", "98765432100", "ana@example.com")]
