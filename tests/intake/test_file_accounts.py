"""A file goes only to the source of its account, alone or among many."""

import zipfile
from functools import partial
from io import BytesIO

import pytest

from app.core.errors import Conflict, InvalidInput
from app.intake.return_files import GivenFile, batch, import_return_files, list_files
from app.sandbox.return_files import Title, cnab_400
from tests.support import scalar
from tests.support.ledger import charge, day, load
from tests.support.return_files import bradesco, import_file, title

pytestmark = pytest.mark.usefixtures("audited", "broker", "cnab_source")

ITAU = cnab_400([Title(1)])


def import_all(files, source=None, **options):
    given = [GivenFile(name, partial(BytesIO, data)) for name, data in files.items()]
    return import_return_files(given, source, by="test", **options)


def outcomes(results):
    return [(each["file"], each.get("source") or each["error"]) for each in results]


def zipped(files):
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def test_another_accounts_empty_file_and_then_its_full_one_are_both_refused():
    load(external_id=None)
    import_file(bradesco(title(1, "02")))

    for titles in ([], [title(1)]):
        with pytest.raises(Conflict, match="da conta 999, e a fonte main é da conta 4455667"):
            import_file(bradesco(*titles, company=999))

    assert charge()[0] == "pending"


def test_an_empty_file_fixes_no_account_and_the_first_with_titles_says_which_it_fixes():
    assert not import_file(bradesco(company=999))["is_new_account"]

    first = import_file(bradesco(title(1)))

    assert (first["is_new_account"], first["account"], first["company"]) == (True, "4455667", "EMPRESA EXEMPLO LTDA")
    assert not import_file(bradesco(title(2), sequence=2))["is_new_account"]


def test_an_account_is_one_sources(configure):
    configure(SOURCES__OTHER__KIND="cnab")
    import_file(bradesco(title(1)))

    for data in (bradesco(title(1)), bradesco(title(2), sequence=2)):
        with pytest.raises(Conflict, match="que é da fonte main"):
            import_file(data, "other")

    assert import_file(ITAU, "other")["is_new_account"]


def test_a_file_is_one_sources_even_where_two_are_set_to_its_account(configure):
    configure(SOURCES__OTHER__KIND="cnab", SOURCES__OTHER__ACCOUNT="4455667", SOURCES__MAIN__ACCOUNT="4455667")
    import_file(bradesco(title(1)))

    with pytest.raises(Conflict, match="já foi importado na fonte main"):
        import_file(bradesco(title(1)), "other")


@pytest.mark.parametrize("dry_run", [True, False])
def test_each_of_many_files_finds_its_source_loose_or_in_a_zip(configure, dry_run):
    configure(SOURCES__ITAU__KIND="cnab")
    import_file(bradesco(title(1)))
    archive = zipped({"jan/b.ret": bradesco(title(2), sequence=2), "__MACOSX/._b.ret": b"\0", "leia-me.txt": b"Oi"})

    files = {"i.ret": ITAU, "all.zip": archive, "x.ret": bradesco(title(3), company=999), "copy.ret": ITAU}
    results = import_all(files, dry_run=dry_run)

    assert [(name, said[:32]) for name, said in outcomes(results)] == [
        ("i.ret", "itau"),
        ("b.ret", "main"),
        ("leia-me.txt", "Linha 1: não é o cabeçalho de um"),
        ("x.ret", "Não se sabe de qual fonte é a co"),
        ("copy.ret", "itau"),
    ]
    assert (results[4]["already_imported"], len(list_files())) == (True, 1 if dry_run else 3)


@pytest.mark.parametrize("dry_run", [True, False])
def test_of_two_accounts_first_files_only_one_is_admitted(dry_run):
    results = import_all({"a": bradesco(title(1)), "b": bradesco(title(1), company=999, sequence=2)}, dry_run=dry_run)

    assert ["error" in each for each in results] == [False, True]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.ret": ITAU})[:-30], "danificado"),
        (zipped({}), "de 1 a 2"),
        (zipped(dict.fromkeys("abc", ITAU)), "de 1 a 2"),
        (zipped({"a.ret": b" " * 3000}), "limite"),
        (zipped({"[Content_Types].xml": b""}), "planilha"),
    ],
    ids=["cut", "empty", "too many", "too large", "workbook"],
)
def test_a_zip_that_cannot_be_used_is_refused_with_the_cause(monkeypatch, data, cause):
    monkeypatch.setattr(batch, "MOST_IN_A_ZIP", 2)
    monkeypatch.setattr(batch, "MAX_BYTES", 2000)

    [(_, error)] = outcomes(import_all({"a.zip": data}))

    assert cause in error
    assert scalar("select count(*) from return_files") == 0


def test_an_unknown_source_refuses_all_of_them():
    with pytest.raises(InvalidInput, match="no source named"):
        import_all({"a.ret": ITAU}, "nope")


@pytest.mark.parametrize("dry_run", [True, False])
@pytest.mark.parametrize(
    ("sequences", "warning"),
    [
        ([7, 8, 10], "Pode faltar o arquivo 9 "),
        ([12, 8, 7], "Podem faltar os arquivos 9 a 11 "),
        ([9, 7, 8], None),
        ([7, 9], None),
        ([4, 6, 7, 9], None),
        ([7, 8, 0], None),
    ],
)
def test_a_gap_is_told_only_where_earlier_files_stepped_by_one(sequences, warning, dry_run):
    files = {str(n): bradesco(title(n + 1, "02"), sequence=n) for n in sequences}

    told = [each for result in import_all(files, dry_run=dry_run) for each in result["warnings"]]

    assert [each[: len(warning)] for each in told] == ([warning] if warning else [])


def test_a_preview_of_many_files_counts_the_earlier_ones_as_imported():
    for n in (1, 2, 3):
        load(n)
    first = bradesco(title(1, on=-1), title(2), title(3, "14", due=day(300)))
    files = {"a": first, "b": bradesco(title(1), title(2), title(3, due=day(300)), sequence=2)}

    def effects(**options):
        return [(group["outcome"], group["effect"]) for group in import_all(files, **options)[1]["groups"]]

    assert effects(dry_run=True) == effects() == [("paid", "second_payment"), ("paid", "settles"), ("known", None)]
