"""Imports one return file: all of it is checked first, and then its pages go through the one intake."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from decimal import Decimal
from itertools import islice
from typing import BinaryIO, TypeVar

from app.core.fields import MAX_MONEY
from app.core.log import log
from app.core.money import ZERO
from app.db.connection import connection, db, take_turn, transaction
from app.intake.accounts import Account, read_accounts
from app.intake.progress import Progress, unheard
from app.intake.return_files import register
from app.intake.return_files.owner import check_owner, find_source
from app.intake.return_files.preview import Preview
from app.intake.return_files.summary import FileImported, Tally, sentence
from app.ledger.forecast import Forecast, Forecaster
from app.ledger.matching.boletos import lock_matching
from app.ledger.recording.evidence import key_of
from app.ledger.recording.record import Outcome, record
from app.ledger.recording.sources import start_day
from app.sources import registry
from app.sources.cnab.reader import OtherBank, ReturnFile, read_return_file
from app.sources.cnab.reports import reports_of
from app.sources.cnab.titles import Title
from app.sources.reports import BankEvent, Doubt, Paid, Report

PAGE_SIZE = 1000

T = TypeVar("T")

_AS_SHOWN = {"updated": "known", "doubt": "review"}


def import_return_file(
    data: BinaryIO,
    source: str | None,
    *,
    name: str,
    by: str,
    source_of_unknown: str | None = None,
    bank: str | None = None,
    dry_run: bool = False,
    preview: Preview | None = None,
    progress: Progress = unheard,
) -> FileImported:
    """Raises InvalidInput, having written nothing. Importing a file again finishes it, if it was interrupted.

    A dry run of several files gives each the same `preview`, so that it counts those before it as imported.
    """
    preview = preview or Preview()
    previewed = preview.files
    name = "".join(filter(str.isprintable, name))[:200]
    progress("reading", 0)
    bank, accounts = bank and bank.zfill(3), read_accounts(previewed)
    source = source or find_source(data, bank, accounts, source_of_unknown)
    file = _read(data, source, bank, accounts)
    facts = register.facts_of(file, source)

    with transaction():
        take_turn("liquida.return_files")  # Of two first files that arrive together, one must be the earlier.
        accounts = read_accounts(previewed)
        check_owner(file, source, accounts)
        earlier = register.earlier_import(facts)
        gap = register.gap_warning(facts, previewed)
        file_id = earlier["id"] if earlier else None if dry_run else register.begin(facts, name, by)
    is_repeat = any(each["digest"] == file.digest for each in previewed)
    already_imported = is_repeat or bool(earlier and earlier["finished_at"])
    adds_fees = already_imported and not is_repeat and not (earlier and earlier["result"])
    if dry_run:
        previewed.append(facts)

    run = _Import(file, source, name, file_id if file_id and not dry_run else preview, progress)
    kinds = (BankEvent,) if adds_fees else () if already_imported else (Paid, Doubt, BankEvent)
    run.record(kinds)
    counts, valor, tarifa = run.tally.counts(), str(run.tally.paid()), str(run.tally.fees())
    if file_id and kinds and not dry_run:
        register.finish(file_id, facts, {"counts": counts, "valor": valor, "tarifa": tarifa}, name, by)
    log.info("return_file.imported", source=source, digest=file.digest, dry_run=dry_run, **counts)

    imported = FileImported(
        id=file_id,
        file=name,
        source=source,
        bank=file.bank,
        layout=file.layout,
        account=file.account,
        company=file.company,
        is_new_account=bool(file.title_count and not accounts[source].numbers and not earlier),
        dry_run=dry_run,
        already_imported=already_imported,
        adds_fees=adds_fees,
        summary="",
        titles=file.title_count,
        other_lines=file.other_lines,
        counts=counts,
        valor=valor,
        tarifa=tarifa,
        groups=run.tally.groups(),
        warnings=list(filter(None, [gap, *run.warnings, *run.tally.warnings()])) if kinds else [],
    )
    imported["summary"] = sentence(imported)
    return imported


def _read(data: BinaryIO, source: str, bank: str | None, accounts: Mapping[str, Account]) -> ReturnFile:
    config = registry.source(source).files
    try:
        return read_return_file(data, bank or min(accounts[source].banks, default=None), paid_omits=config.paid_omits)
    except OtherBank:
        if not bank:  # It may be another source's, which is more to the point.
            check_owner(read_return_file(data), source, accounts)
        raise


class _Import:
    """`into` is the file's id, or what stands in for the ledger in a dry run."""

    def __init__(self, file: ReturnFile, source: str, name: str, into: int | Preview, progress: Progress) -> None:
        self._file, self._source, self._name, self._into, self._progress = file, source, name, into, progress
        # What tells one of the bank's files from the next. A file that is downloaded again keeps it.
        self._origin = f"cnab:{file.bank}:{file.date or '-'}:{file.sequence or '-'}"
        self._start_day = start_day(source, dry_run=isinstance(into, Preview))
        self._forecaster = into.forecaster if isinstance(into, Preview) else Forecaster(dry_run=False)
        self._repeated: list[tuple[int, str, Decimal]] = []
        self.tally = Tally()
        self.warnings: list[str] = []

    def record(self, kinds: tuple[type, ...]) -> None:
        """Only reports of those kinds may be news. Schema 1 recorded a file's payments, and dropped its fees."""
        if not kinds:
            for title in self._file.titles():
                self.tally.add(title, "ignored" if title.occurrence.effect == "none" else "known", None)
            return
        done = 0
        for page in _pages(reports_of(self._file, self._name)):
            outcomes, forecasts = self._store([report for _, its in page for report in its], kinds)
            heard_before = {}
            for title, (report, *_) in page:
                outcome = outcomes.get(report.key, "known")
                shown = "ignored" if isinstance(report, BankEvent) else _AS_SHOWN.get(outcome, outcome)
                self.tally.add(title, shown, forecasts.get(report.key))
                if Paid in kinds and _may_repeat(report, outcome):
                    heard_before[report.key] = title
            self._note_repeats(heard_before)
            self._progress("importing", (done := done + len(page)) / self._file.title_count)
        if Doubt in kinds and (doubts := self._doubts()):
            self._store(doubts, kinds)
            self.warnings = [doubt.detail for doubt in doubts]

    def _store(
        self, reports: Sequence[Report], kinds: tuple[type, ...]
    ) -> tuple[dict[str, Outcome], dict[str, Forecast]]:
        forecasts: dict[str, Forecast] = {}
        news = [report for report in reports if isinstance(report, kinds)]
        with transaction():
            if isinstance(self._into, Preview):
                news = self._into.as_if_stored(self._source, news)
            else:
                lock_matching()
                register.note_lines(self._into, list(map(key_of, reports)))
            outcomes = record(
                self._source,
                news,
                channel="file",
                origin=self._origin,
                start_day=self._start_day,
                at_once=False,
                dry_run=isinstance(self._into, Preview),
                inspect=lambda rows: forecasts.update(self._forecaster.of_page(rows)),
            )
        return {report.key: outcome for report, outcome in zip(news, outcomes, strict=True)}, forecasts

    def _note_repeats(self, titles: dict[str, Title]) -> None:
        if not titles:
            return
        with connection():
            first_heard_elsewhere = db.execute_sql(
                """
                select wanted.key from unnest(%s) as wanted (key)
                where (select origin from reports where key = wanted.key and source = %s and channel = 'file'
                       order by id + 0 limit 1) <> %s  -- "+ 0" keeps the planner from walking the primary key.
                """,
                (list(titles), self._source, self._origin),
            ).fetchall()
        for (key,) in first_heard_elsewhere:
            title = titles[key]
            self._repeated.append((title.line, title.nosso_numero or "", title.valor_pago or title.tarifa or ZERO))

    def _doubts(self) -> list[Doubt]:
        """About the file as a whole."""
        doubts = [self._repeated_lines()] if self._repeated else []
        if self._file.warning:
            detail = f"{self._name}: {self._file.warning} Baixe-o e importe-o de novo."
            doubts.append(
                Doubt(reason="unreadable", key=f"short:{self._file.digest}", detail=detail, day=self._file.date)
            )
        return doubts

    def _repeated_lines(self) -> Doubt:
        """The same title, day and amount in another file: the bank repeating itself, or a payer who paid twice."""
        lines, numbers, amounts = zip(*sorted(self._repeated), strict=True)
        return Doubt(
            reason="repeated_lines",
            key=f"repeated:{self._origin}:{hashlib.sha256(str(sorted(numbers)).encode()).hexdigest()[:16]}",
            detail=(
                f"{self._name} repete {len(lines)} pagamento(s) ou tarifa(s) de um arquivo de outra data ou sequência, "
                f"a partir da linha {lines[0]}. Nada foi lançado de novo: confira no extrato se houve mesmo dois."
            ),
            valor=min(sum(amounts, ZERO), MAX_MONEY),
            day=self._file.date,
            evidence={"file": self._name, "lines": lines},
        )


def _pages(titles: Iterator[T]) -> Iterator[list[T]]:
    """Each is read while PostgreSQL works on the one before."""
    with ThreadPoolExecutor(1) as reader:
        coming: Future[list[T]] = reader.submit(list, islice(titles, PAGE_SIZE))
        while page := coming.result():
            coming = reader.submit(list, islice(titles, PAGE_SIZE))
            yield page


def _may_repeat(report: Report, outcome: Outcome) -> bool:
    """Whether it is money that another file may have told of."""
    if isinstance(report, BankEvent):
        return bool(report.tarifa) and outcome == "known"
    return isinstance(report, Paid) and outcome in ("known", "updated")
