"""What a person says that a sheet's columns and words mean. It is remembered for sheets with the same titles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, get_args

from app.core import jsontext
from app.core.errors import InvalidInput
from app.core.text import plain_words
from app.core.typed import quote
from app.db.connection import connection, db
from app.db.rows import select_rows
from app.intake.sheets.header import IGNORED, LABELS, Header, title_key, titles_of
from app.intake.sheets.workbook import Cell
from app.ledger.billing.drafts import RowStatus
from app.sources.registry import source


@dataclass(frozen=True)
class SheetMapping:
    columns: dict[str, str] = field(default_factory=dict)
    """By a column's title: its field, or "ignore"."""
    statuses: dict[str, str] = field(default_factory=dict)
    """By a word of the status column: "open", "paid" or "cancelled"."""
    accounts: dict[str, str] = field(default_factory=dict)
    """By a text of the account column: a source's name."""

    def __post_init__(self) -> None:
        _check("column", self.columns, [*LABELS, IGNORED])
        _check("status", self.statuses, get_args(RowStatus))

    @classmethod
    def from_pairs(cls, columns: Sequence[str], statuses: Sequence[str], accounts: Sequence[str]) -> Self:
        """From texts such as "Título=reference"."""
        return cls(_pairs("column", columns), _pairs("status", statuses), _pairs("account", accounts))

    def __bool__(self) -> bool:
        return bool(self.columns or self.statuses or self.accounts)


def word_key(text: str) -> str:
    return " ".join(plain_words(text)) or text


class Mappings:
    """Those that are remembered, and the one given with this import, which wins."""

    def __init__(self, given: SheetMapping) -> None:
        self._given = given
        self._by_keys = SheetMapping(
            {title_key(title): name for title, name in given.columns.items()},
            {word_key(word): status for word, status in given.statuses.items()},
            {word_key(text): source(name).name for text, name in given.accounts.items()},
        )
        with connection():
            rows = select_rows("select titles, mapping from sheet_mappings order by updated_at desc")
        self._saved = [(set(row["titles"]), SheetMapping(**row["mapping"])) for row in rows]

    def of(self, cells: Sequence[Cell]) -> SheetMapping:
        """For that header, by the keys of its titles and words."""
        keys = set(map(title_key, titles_of(cells)))
        fitting = (mapping for used, mapping in self._saved if used <= keys)
        saved = max(fitting, key=lambda mapping: -len(keys ^ mapping.columns.keys()), default=SheetMapping())
        given = self._by_keys
        reassigned = set(given.columns.values()) - {IGNORED}
        columns = {key: name for key, name in saved.columns.items() if name not in reassigned}
        return SheetMapping(columns | given.columns, saved.statuses | given.statuses, saved.accounts | given.accounts)

    def check_titles(self, header: Header) -> None:
        keys = set(map(title_key, header.titles))
        for title in self._given.columns:
            if title_key(title) not in keys:
                raise InvalidInput(f"A planilha não tem a coluna {quote(title)}.", field="column")

    def remember(self, header: Header) -> None:
        if not self._given:
            return
        mapping = self.of(header.cells)
        columns = {title_key(title): header.field_at(position) for position, title in enumerate(header.titles)}
        unsaid = {title_key(header.titles[position]) for position in header.unknown()}
        said = {key: name for key, name in columns.items() if key not in unsaid}
        with connection():
            db.execute_sql(
                "insert into sheet_mappings (titles, mapping) values (%s, %s)"
                " on conflict (titles) do update set mapping = excluded.mapping, updated_at = now()",
                (
                    sorted(key for key, name in columns.items() if name != IGNORED),
                    jsontext.dumps(SheetMapping(said, mapping.statuses, mapping.accounts)),
                ),
            )


def _pairs(what: str, texts: Sequence[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        said, _, meaning = text.rpartition("=")
        if not said.strip():
            raise InvalidInput(f"{quote(text)} is not a text and its meaning, as in Título=reference.", field=what)
        pairs[said] = meaning.strip().lower()
    return pairs


def _check(what: str, given: dict[str, str], allowed: Sequence[str]) -> None:
    for text, meaning in given.items():
        if meaning not in allowed:
            raise InvalidInput(
                f"{quote(text)} cannot be {quote(meaning)}: use one of {', '.join(allowed)}.", field=what
            )
