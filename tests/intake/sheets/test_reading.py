"""A sheet as people save it reads as a clean one does, or is refused with the cause."""

import io
import zipfile
from datetime import date
from decimal import Decimal

import pytest

from app.core.errors import InvalidInput
from app.db.connection import connection
from app.db.rows import select_rows
from app.intake.sheets import staging, table
from tests.support.sheets import as_csv, as_xlsx, errors_of, grid, load, row, sheet

CELLS = grid(row(1, valor="R$ 1.234,56", customer_document="123.456.789-09"))
LINE = {
    "reference": "INV-1",
    "valor": Decimal("1234.56"),
    "data_vencimento": date(2027, 1, 4),
    "customer_reference": "C-1",
    "customer_name": "João Conceição",
    "customer_email": "payer1@example.com",
    "other_emails": None,
    "customer_document": "12345678909",
    "external_id": "bol_1",
    "nosso_numero": "00000001",
}


def lines(data):
    """What is stored of each row."""
    assert load(data)["errors"] == []
    with connection():
        return select_rows(
            """
            select c.reference, b.valor, data_vencimento, u.reference as customer_reference, name as customer_name,
                   email as customer_email, other_emails, document as customer_document, external_id, nosso_numero
            from boletos b join charges c on c.id = charge_id join customers u on u.id = customer_id order by b.id
            """
        )


def errors(data):
    return errors_of(load(data, dry_run=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "windows-1252", "utf-16"])
@pytest.mark.parametrize("delimiter", ";,\t|")
def test_a_csv_reads_alike_in_any_encoding_and_with_any_delimiter(encoding, delimiter):
    assert lines(as_csv(CELLS, delimiter, encoding)) == [LINE]


def test_the_line_that_tells_excel_the_delimiter_is_not_a_row():
    assert lines(b"sep=;\r\n" + as_csv(CELLS)) == [LINE]


@pytest.mark.parametrize(
    "titles",
    [
        "Referência;VALOR (R$);Data de Vencimento;Cód. Cliente;Nome;E-mail;CPF/CNPJ;ID externo;Nosso Nº",
        "Seu número;Valor do boleto;Venc.;Matrícula;Sacado;email;Documento;External ID;nosso-numero",
        "Nº Doc.;Vlr. Título;Dt. Vencto;Cliente ID;Cliente;E-mail;CPF;Cód. externo;N. Número",
    ],
)
def test_headers_may_be_the_usual_portuguese_names(titles):
    assert lines(as_csv([titles.split(";"), CELLS[1]])) == [LINE]


def test_a_precise_header_wins_over_a_vague_one_which_is_said_to_be_ignored():
    data = as_csv([["Documento", *CELLS[0]], ["NF 7", *CELLS[1]]])
    assert lines(data) == [LINE]
    assert load(data)["warnings"] == [{"row": 1, "message": "Colunas ignoradas: A (Documento)."}]


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_titles_gaps_repeated_headers_and_totals_are_passed_over_but_counted(save):
    header, first, second = grid(row(1, customer_name="Ana\nSouza"), row(2))
    cells = [["Cobranças, janeiro; 2027"], [], header, first, [" ", ""], header, second, ["Total geral", "300,50"]]
    assert [line["customer_name"] for line in lines(save(cells))] == ["Ana Souza", "João Conceição"]
    assert list(errors(save([*cells, ["INV-3"]]))) == [9]


def test_a_heading_among_the_rows_is_passed_over_with_a_warning():
    imported = load(as_csv([CELLS[0], ["Turma: 1º ano A"], CELLS[1], ["", "Emitido por Maria"]]))
    assert (imported["errors"], [warning["row"] for warning in imported["warnings"]]) == ([], [2, 4])


@pytest.mark.parametrize("due", ["31/02/2027", ""])
def test_a_customer_called_total_is_not_taken_for_a_total(due):
    cells = [
        ["Nome", "Código do cliente", "Fatura", "Valor", "Vencimento"],
        ["Total Express Ltda", "7", "81", "9,90", due],
    ]
    assert "Coluna E" in errors(as_csv(cells))[2]


def test_a_web_page_saved_as_xls_is_read_as_its_table():
    rows = "".join("<tr>" + "".join(f"<td><b>{cell}</b>&nbsp;</td>" for cell in cells) for cells in CELLS)
    page = f"<html><style>td {{}}</style><table><tr><th colspan=9>Cobranças</th></tr>{rows}</table></html>"
    assert lines(page.encode("windows-1252")) == [LINE]


def test_an_accent_far_into_a_file_is_read_in_its_encoding():
    padding = [[""] * 9] * 100_000
    assert lines(as_csv([CELLS[0], *padding, CELLS[1]], encoding="windows-1252")) == [LINE]


@pytest.mark.parametrize(
    "total", [["", "150,25"], ["Total: 1 título", "150,25"], ["Total", "150,25", "", "1 título"], ["Qtde: 1", "150,25"]]
)
def test_a_sum_under_the_amounts_is_no_boleto(total):
    assert lines(as_csv([*CELLS, total])) == [LINE]


def test_rows_and_columns_are_named_as_the_workbook_shows_them():
    data = as_xlsx(grid(row(1), row(2, valor="1.234")), first_row=3, first_column=2)
    assert errors(data) == {
        6: 'Coluna D (valor): "1.234" é ambíguo: pode ser milhar ou decimal. Escreva os centavos, como 1.234,00.'
    }


@pytest.mark.parametrize(
    ("field", "cell", "meaning"),
    [
        ("valor", 0.1 + 0.2, Decimal("0.30")),
        ("valor", 1234, Decimal("1234.00")),
        ("data_vencimento", date(2027, 3, 4), date(2027, 3, 4)),
        ("data_vencimento", 46391, date(2027, 1, 4)),
        ("reference", 81, "81"),
        ("reference", "81.0", "81"),
        ("reference", "2027.10", "2027.10"),
        ("reference", "\N{ZERO WIDTH SPACE}INV-1\N{NO-BREAK SPACE}", "INV-1"),
        ("external_id", 123456789012345, "123456789012345"),
        ("external_id", "12e34", "12e34"),
        ("external_id", "-", None),
        ("nosso_numero", "'00081", "00081"),
        ("nosso_numero", "81,00", "81"),
        ("customer_document", "12.345.678.909", "12345678909"),
        ("customer_document", 1234567890, "01234567890"),
        ("customer_document", 1234567000195, "01234567000195"),
        ("customer_document", "12.abc.345/01de-35", "12ABC34501DE35"),
        ("customer_email", "Ana Souza <ana@Example.com>", "ana@example.com"),
        ("customer_email", "N/A", None),
        ("customer_email", "ana@example.com;", "ana@example.com"),
        ("customer_email", "Não tem", None),
        ("customer_email", 0, None),
        ("customer_document", "não informado", None),
        ("data_vencimento", "1º/02/2027", date(2027, 2, 1)),
        ("nosso_numero", "\N{FULLWIDTH DIGIT EIGHT}\N{FULLWIDTH DIGIT ONE}", "81"),
        ("reference", "NF\N{NO-BREAK SPACE}7", "NF 7"),
    ],
)
def test_a_cell_means_what_was_typed_into_it(field, cell, meaning):
    [line] = lines(as_xlsx(grid(row(1, **{field: cell}))))
    assert line[field] == meaning


def test_an_id_kept_as_text_by_a_formula_is_that_text():
    [line] = lines(sheet(row(1, reference='="1.001"', external_id='="81.0"', nosso_numero='="00081"')))
    assert (line["reference"], line["external_id"], line["nosso_numero"]) == ("1.001", "81.0", "00081")


@pytest.mark.parametrize(
    ("field", "cell", "cause"),
    [
        ("valor", 10.005, "frações de centavo"),
        ("valor", -5, "maior que zero"),
        ("valor", date(2027, 5, 1), "como data"),
        ("valor", "N/A", 'tem só "N/A"'),
        ("reference", date(2027, 1, 2), "como data"),
        ("reference", "1.001", "separador de milhar"),
        ("customer_reference", "1\N{NO-BREAK SPACE}200", "separador de milhar"),
        ("reference", 2027.1, "virou número"),
        ("reference", 0, "vale zero"),
        ("reference", "x" * 201, "200 caracteres"),
        ("external_id", 12345678901234567890, "perdido dígitos"),
        ("external_id", "1,23457E+11", "perdido dígitos"),
        ("customer_name", "Ana\x00", "ilegível"),
        ("customer_name", "João".encode().decode("windows-1252"), "ilegível"),
        ("customer_document", "123.456.789-00", "CPF"),
        ("customer_document", 100000037, "pode ser um CPF ou um CNPJ"),
        ("customer_email", "ana@example.com, bia@", "válido"),
    ],
)
def test_a_doubtful_cell_is_refused_by_row_and_column(field, cell, cause):
    [(number, message)] = errors(as_xlsx(grid(row(1), row(2, **{field: cell})))).items()
    assert number == 3
    assert f"({field})" in message
    assert cause in message


def test_a_formula_that_failed_is_not_taken_for_an_empty_cell():
    data = as_xlsx(CELLS, finish=lambda book: book.worksheets()[0].write_formula("H2", "=NA()", None, "#N/A"))
    assert errors(data) == {2: "Coluna H (external_id): A célula tem o erro de fórmula #N/A."}


def test_all_that_is_wrong_with_a_row_is_said_at_once():
    [message] = errors(sheet(row(1, valor="", data_vencimento="31/02/2027"))).values()
    assert "Coluna B" in message
    assert "Coluna C" in message


def test_no_date_is_read_day_first_in_a_sheet_that_puts_the_month_first():
    found = errors(sheet(row(1, data_vencimento="1/4/2027"), row(2, data_vencimento="3/25/2027")))
    assert "mês/dia/ano" in found[2]
    assert "dia/mês/ano" in found[3]


def test_one_slip_does_not_put_the_other_dates_in_doubt():
    days = ["01/04/2027", "25/03/2027", "03/25/2027"]
    assert list(errors(sheet(*(row(n, data_vencimento=day) for n, day in enumerate(days))))) == [4]


@pytest.mark.parametrize("end", ["150,25,bol_1", "150,25,", "1,234.56,"])
def test_an_amount_split_by_the_delimiter_is_refused(end):
    header = "reference,data_vencimento,customer_reference,customer_name,valor,external_id"
    assert "mais colunas" in errors(f"{header}\nINV-1,04/01/2027,C-1,Ana,{end}".encode())[2]


def test_a_spare_delimiter_at_the_end_of_a_row_does_no_harm():
    [line] = lines(b"reference;valor;customer_reference;nome;vencimento\nINV-1;150;25;Ana;04/01/2027;")
    assert (line["valor"], line["customer_reference"]) == (150, "25")


def test_the_tab_with_the_header_is_found_and_hidden_tabs_are_left_out():
    data = as_xlsx([["Instruções"]], grid(row(2)), CELLS, finish=lambda book: book.worksheets()[1].hide())
    assert lines(data) == [LINE]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "Não há cabeçalho"),
        (b"%PDF-1.7\n\x00\x81\xff", "é um PDF"),
        (b'<?xml version="1.0"?><Workbook>', "é um XML"),
        (b"02RETORNO01COBRANCA", "arquivo de retorno"),
        (b"Janeiro\nreference;valor;nome\n", r"linha 2: data_vencimento \(Vencimento\), customer_reference"),
        (as_csv([["Nome", "Cliente", *CELLS[0][:4]]]), r"A \(Nome\) e B \(Cliente\)"),
        (sheet(row(1), row(2), row(3)).replace(b"bol_2", b'"bol_2'), "Linha 3: há aspas"),
        (as_xlsx(CELLS, CELLS), 'abas "Sheet1" e "Sheet2"'),
        (as_xlsx(CELLS)[:2000], "danificado"),
        (as_csv(CELLS) + b"a;" * 20_000, "Linha 3: há mais de 16384 colunas"),
    ],
    ids=[
        "empty",
        "pdf",
        "xml",
        "cnab",
        "missing column",
        "rival columns",
        "open quote",
        "two tabs",
        "cut short",
        "too wide",
    ],
)
def test_a_file_that_cannot_be_read_as_a_whole_is_refused(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        load(data)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS"])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(table, limit, 2)
    with pytest.raises(InvalidInput, match="divida"):
        load(sheet(row(1), row(2), row(3)))


def far_corner():
    return as_xlsx(CELLS, finish=lambda book: book.worksheets()[0].write("XFD1048576", "x"))


def shared_text():
    return as_xlsx([["x" * 32_000] * 100] * 300)


def zip_bomb():
    bomb = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(as_xlsx(CELLS))) as book, zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in book.namelist():
            start, found, end = book.read(name).partition(b"INV-1")
            with copy.open(name, "w") as part:
                part.writelines([start, *[b"x" * 2**20] * (300 if found else 0), end])
    return bomb.getvalue()


@pytest.mark.parametrize("build", [far_corner, shared_text, zip_bomb])
def test_a_small_workbook_that_unpacks_to_too_much_is_refused(build):
    with pytest.raises(InvalidInput, match="grande demais"):
        load(build())


def test_a_stray_space_in_the_last_row_of_a_workbook_does_no_harm():
    assert lines(as_xlsx(CELLS, finish=lambda book: book.worksheets()[0].write("I1048576", " "))) == [LINE]


def test_a_charge_may_have_only_so_many_boletos(monkeypatch):
    monkeypatch.setattr(staging, "MAX_ROWS_PER_CHARGE", 3)
    rows = [row(n, reference="INV-1", customer_reference="C-1") for n in range(1, 5)]
    assert errors(sheet(*rows)) == {5: 'A referência "INV-1" tem mais de 3 boletos.'}


@pytest.mark.parametrize(
    "cell",
    [
        "ana@example.com; bia@example.com",
        "ana@example.com,bia@example.com;",
        "ana@example.com / bia@example.com",
        "ana@example.com e bia@example.com",
        "ana@example.com\nbia@example.com\nANA@example.com",
        "Ana Souza <ana@example.com>, Bia <bia@example.com>",
    ],
)
def test_a_cell_may_have_several_addresses(cell):
    [line] = lines(sheet(row(1, customer_email=cell)))
    assert (line["customer_email"], line["other_emails"]) == ("ana@example.com", ["bia@example.com"])


@pytest.mark.parametrize(
    ("cell", "reference"),
    [
        *((cell, "INV-1/2") for cell in ("2", "02", 2, "2/12", "02/12", "2 de 12", "2ª", "Parcela 2", "2,00")),
        *((cell, "INV-1") for cell in ("", "1/1", "Única", "0")),
    ],
)
def test_an_instalment_is_read_however_it_is_written(cell, reference):
    assert [line["reference"] for line in lines(as_xlsx(grid(row(1, parcela=cell))))] == [reference]


@pytest.mark.parametrize("cell", [date(2027, 3, 1), "01/mar", "01/03/2027"])
def test_an_instalment_that_became_a_date_is_refused(cell):
    assert "parcela em data" in errors(as_xlsx(grid(row(1, parcela=cell))))[2]
