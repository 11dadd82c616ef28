"""A payment's money is allocated to charges in parts, and each refund is a row of its own."""

from pathlib import Path
from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
