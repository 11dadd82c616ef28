"""A workbook read in slices gives the rows that it gives whole, or is refused."""

import io
import zipfile
from datetime import date, datetime, time

import pytest
import xlsxwriter

from app.intake.sheets import workbook, xlsx_slices

TAB, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
TEXTS = "<si><t>zero</t></si><si><t>um</t></si><si><t>dois</t></si>"


@pytest.fixture(autouse=True)
def small_pages():
    """In place of the folder's own, which needs a database."""


@pytest.fixture
def read(monkeypatch):
    def read(data, slice_bytes=None):
        if slice_bytes:
            monkeypatch.setattr(workbook, "SLICE_BYTES", slice_bytes)
        monkeypatch.setattr(workbook, "WHOLE_BYTES", 0 if slice_bytes else 2**40)
        with workbook.open_tabs(io.BytesIO(data)) as tabs:
            return [(name, [with_types(*row) for row in workbook.read_rows(tab)]) for name, tab in tabs.items()]

    return read


def with_types(number, cells):
    return number, [(type(cell), cell) for cell in cells]


def assert_alike(read, data, slice_bytes=7):
    assert xlsx_slices.large_parts(io.BytesIO(data), 0)
    whole = read(data)
    assert whole[0][1]
    assert read(data, slice_bytes) == whole


def written(**options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy", **options}) as book:
        tab, hidden, _, last = (book.add_worksheet(name) for name in ("Cobranças", "Oculta", "Vazia", "A & B"))
        hour, bold = book.add_format({"num_format": "hh:mm"}), book.add_format({"bold": True})
        for n in range(2, 30, 2):
            texts = [f"INV-{n}", " São <row> & </si> ", "a\r\nb_x000D_", 't="s"><v>1</v>']
            tab.write_row(n, n % 3, [*texts, n / 7, True, None, date(2027, 1, n), datetime.fromisoformat("2027-01-04")])
            tab.write_datetime(n, 12, time(n % 24), hour)
            tab.write_formula(n, 13, "=NA()", None, "#N/A")
            tab.write_rich_string(n, 14, "rich ", bold, str(n))
        tab.write(30_000, 1, "far below")
        hidden.write(0, 0, "hidden")
        hidden.hide()
        last.write_row(1, 1, ["INV-2", "last"])
    return file.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        return {name: book.read(name).decode() for name in book.namelist()}


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
        for name, xml in parts.items():
            book.writestr(name, xml)
    return file.getvalue()


def with_xml(rows, texts=TEXTS, after=""):
    tab = f"<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>"
    return parts_of(written()) | {TAB: tab, STRINGS: f"<sst>{texts}{'<si><t>-</t></si>' * 40}</sst>"}


def shared(*numbers):
    return "".join(f'<row><c t="s"><v>{number}</v></c></row>' for number in numbers)


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("inline_strings", [False, True])
def test_slices_read_as_the_whole_workbook_does(read, inline_strings, date_1904):
    assert_alike(read, written(constant_memory=inline_strings, date_1904=date_1904), 1000)


ROWS = {
    "a note beside the table": f'{shared(0, 1)}<row><c r="F3"><v>1</v></c></row>{shared(2)}',
    "no numbers": shared(2, 1, 0),
    "some numbers": f'{shared(0)}<row r="7"><c r="C7"><v>1</v></c><c t="s"><v>2</v></c></row>{shared(1)}',
    "only cells numbered": '<row><c r="B3"><v>1</v></c></row><row><c r="A9" t="s"><v>1</v></c></row>',
    "self-closing rows": f'<row/>{shared(0)}<row ht="9" r="20000" /><row />{shared(1)}<row r="1048576"/>',
    "quotes and order": f"<row spans='1:2' r='4'><c t='s' s='0' r='B4'><v>2</v></c></row>{shared(1)}",
    "indented": '\n<row\n r="2">\n <c t="s" >\n  <v>1</v>\n </c>\n</row >\n' + shared(2),
    "no value": '<row><c t="s"/><c><v>1</v></c><c t="s"></c><c t="s"><v/></c><c t="s"><v>1</v></c></row>',
    "formulas": '<row><c t="s"><f>B1</f><v>1</v></c><c t="s"><f t="shared" si="0"/><v>2</v></c></row>',
    "comment": f"{shared(0)}<!-- <row></row></sheetData> -->{shared(1)}",
    "cdata": f'<row><c t="inlineStr"><is><t><![CDATA[<!-- é --><row> & "]]></t></is></c></row>{shared(1)}',
}


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_rows_may_be_written_in_any_way(read, rows):
    assert_alike(read, zipped(with_xml(rows, after="<controls><row>5</row></controls>")))


@pytest.mark.parametrize(
    "text",
    [
        "<si/>",
        "<si />",
        "<si></si>",
        "<si><t/></si>",
        "<si>\n <t> a </t>\n</si >",
        "<si><t><![CDATA[</si><si>]]></t></si>",
        '<si><r><t>a</t></r><r><t xml:space="preserve"> b</t></r><rPh><t>c</t></rPh></si>',
    ],
)
def test_a_shared_string_may_be_written_in_any_way(read, text):
    assert_alike(read, zipped(with_xml(shared(3, 0, 1, 2), text + TEXTS)))


def test_shared_strings_may_be_used_in_any_order(read):
    texts = "".join(f"<si><t>{n}</t></si>" for n in range(10_000))
    assert_alike(read, zipped(with_xml(shared(*(n * 7919 % 10_000 for n in range(2000))), texts)), 5000)


def test_tags_may_have_a_namespace_prefix(read):
    parts = with_xml(f'{shared(2)}<row r="5"/>{shared(0, 1)}', "<si/>" + TEXTS)
    for name in (TAB, STRINGS):
        parts[name] = parts[name].replace("<", "<x:").replace("<x:/", "</x:").replace(">", ' xmlns:x="main">', 1)
    assert_alike(read, zipped(parts))


def test_a_tab_may_be_in_a_part_of_any_name(read):
    parts = parts_of(written())
    parts["xl/worksheets/dados.xml"] = parts.pop(TAB)
    rels = "xl/_rels/workbook.xml.rels"
    parts[rels] = parts[rels].replace("worksheets/sheet1.xml", "/xl/worksheets/dados.xml")
    assert_alike(read, zipped(parts))


@pytest.mark.parametrize(
    "damage",
    [
        {TAB: f"<worksheet><sheetData>{shared(0, 1)}"},
        {STRINGS: f"<sst>{TEXTS}"},
        with_xml(shared(0, 43)),
        with_xml('<row><c t="s"><v>+1</v></c></row>'),
        with_xml('<row r="2"><c><v>2</v></c></row><row r="1"><c><v>1</v></c></row>'),
    ],
    ids=["tab cut short", "strings cut short", "no such string", "odd reference", "rows out of order"],
)
def test_what_cannot_be_read_in_slices_is_refused(read, damage):
    with pytest.raises(workbook.Damaged):
        read(zipped(with_xml(shared(0)) | damage), 7)


@pytest.mark.parametrize(
    ("rows", "length"),
    [
        (shared(0) * 2000, 32_000),
        (shared(0), 8 * 2**20),
        (shared(0) * 9000 + '<row><c r="XFD9001"><v>1</v></c></row>', 1),
    ],
    ids=["shared text", "zip bomb", "far cell"],
)
def test_a_slice_that_unpacks_to_too_much_is_refused(read, rows, length):
    with pytest.raises(workbook.TooLarge):
        read(zipped(with_xml(rows, f"<si><t>{'x' * length}</t></si>")), 2**20)


def test_the_limit_on_disk_is_for_all_tabs_together(read, monkeypatch):
    monkeypatch.setattr(workbook, "BASE_DISK", 2**20)
    parts = with_xml(shared(0) * 500, f"<si><t>{'x' * 1000}</t></si>")
    assert read(zipped(parts), 2**20)
    with pytest.raises(workbook.TooLarge):
        read(zipped(parts | {f"xl/worksheets/sheet{n}.xml": parts[TAB] for n in (3, 4)}), 2**20)
