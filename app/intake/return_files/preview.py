"""A dry run stores nothing, so it remembers what its later pages and files would have found in the ledger."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from app.db.rows import Row
from app.ledger.forecast import Forecaster
from app.ledger.recording.bank_events import CHANGES
from app.sources.reports import BankEvent, Paid, Report


class Preview:
    def __init__(self) -> None:
        self.files: list[Row] = []
        self.forecaster = Forecaster(dry_run=True)
        self._heard: set[int] = set()
        self._changes: defaultdict[tuple[str, str | None], list[BankEvent]] = defaultdict(list)

    def as_if_stored(self, source: str, reports: Sequence[Report]) -> list[Report]:
        """Without those that came before, and behind the earlier changes of the boletos that they pay."""
        news = [report for report in reports if hash((source, report.key)) not in self._heard]
        self._heard.update(hash((source, report.key)) for report in news)
        numbers = dict.fromkeys(report.nosso_numero for report in news if isinstance(report, Paid))
        earlier = [change for number in numbers for change in self._changes.get((source, number), ())]
        for report in news:
            if isinstance(report, BankEvent) and report.kind in CHANGES:
                self._changes[source, report.nosso_numero].append(replace(report, evidence=None))
        return [*earlier, *news]
