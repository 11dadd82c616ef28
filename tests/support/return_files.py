"""Bradesco's return files, dated from today, and their import."""

from io import BytesIO

from app.intake.return_files import import_return_file
from app.sandbox.return_files import Title, cnab_400
from tests.support.ledger import day, settle_all


def title(number, code="06", on=0, *, reason="00", due=None, **fields):
    texts = {71: f"{number:011}0", 319: reason.ljust(10, "0")}
    return Title(0, code=code, day=day(on), due=due or day(5), texts=texts, **fields)


def bradesco(*titles, company=4455667, sequence=1):
    return cnab_400(titles, bank="237", day=day(), sequence=sequence, header={27: f"{company:020}"})


def import_file(data, source="main", name="a.ret", *, settled=True, **options):
    imported = import_return_file(BytesIO(data), source, name=name, by="test", **options)
    if settled:
        settle_all()
    return imported
