"""What sheets and return files say beyond amounts, what each file did, and the uploads that workers import."""

from pathlib import Path
from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
