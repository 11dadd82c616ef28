"""The actors by name, so that the application can enqueue them without importing them."""

from typing import NamedTuple

QUEUES = ("fetch", "process", "webhooks", "emails")


class Job(NamedTuple):
    actor: str
    queue: str

    def __call__(self, *args: int | str) -> "Call":
        return Call(self, args)


class Call(NamedTuple):
    """A message to be sent. Its arguments are ids, never data."""

    job: Job
    args: tuple[int | str, ...]


FETCH_BOLETOS = Job("fetch_boletos", "fetch")  # A source's name, and for a backfill the ISO day to start at.
READ_NOTICE = Job("read_notice", "fetch")
RUN_UPLOADS = Job("run_uploads", "fetch")
RELAY = Job("relay", "fetch")
TIDY_FAILURES = Job("tidy_failures", "fetch")
PRUNE = Job("prune", "fetch")
MONITOR = Job("monitor", "fetch")
PROCESS_BOLETOS = Job("process_boletos", "process")
PROCESS_BOLETO = Job("process_boleto", "process")
SEND_WEBHOOK = Job("send_webhook", "webhooks")
SEND_EMAIL = Job("send_email", "emails")
