"""Other people's text: read from their files, compared, and made fit to show on one line."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

BLOCK = 2**18


def plain_words(text: str) -> list[str]:
    """With no case, accents or punctuation."""
    return re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower())


def printable(text: str) -> str:
    """With a space for each line break, escape or other character that does not print."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


@contextmanager
def open_text(file: BinaryIO, legacy_encoding: str) -> Iterator[TextIO]:
    """The file from its start, a little at a time. Its first block that is not plain ASCII tells its encoding."""
    from bs4 import UnicodeDammit  # Only imports need it, and it is slow to load.

    file.seek(0)
    blocks = iter(lambda: file.read(BLOCK) + file.readline(BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii()), b" ")
    whole_units = sample + b"\0" * (len(sample) % 2)  # A line of UTF-16 ends halfway through a character.
    encoding = UnicodeDammit(whole_units, user_encodings=["utf-8", legacy_encoding, "latin-1"]).original_encoding
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="replace", newline="")
    try:
        if text.read(1) != "\N{ZERO WIDTH NO-BREAK SPACE}":
            text.seek(0)
        yield text
    finally:
        if not file.closed:
            text.detach()
