"""A bar for a long import, where there is a terminal to show it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Bar

from app.intake.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    with Bar(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda stage, fraction: bar.update(task, description=stage.capitalize(), completed=fraction, total=1)
