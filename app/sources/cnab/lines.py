"""A file's lines, and the checks that it is whole and that its columns stand where they should."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import BinaryIO, Literal, NamedTuple

from app.core.errors import InvalidInput
from app.core.text import open_text

MAX_BYTES = 100_000_000  # About 200,000 titles in CNAB 240.
MAX_LINES = 999_999  # As many as the formats can number.
MAX_WIDTH = 2**16  # Far more than any record, with its padding.

_BATCH_OR_SEGMENT = re.compile(r".{7}(?:[15](?!3)|3.{5}[A-Z])")


class Refused(InvalidInput):
    """The file cannot be trusted from that line on, so none of it is used."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"Linha {line}: {problem}.")


class Record(NamedTuple):
    line: int
    type: str
    """The type of record (400) or the segment (240); "batch" for a batch's header."""
    text: str

    def line_of(self, field: slice) -> int:
        return self.line + 1 if self.type == "T" and field.start >= 240 else self.line


class Header:
    """A file's first line, and the bank and format that it tells."""

    def __init__(self, file: BinaryIO) -> None:
        with closing(_filled_lines(file)) as lines:
            self.line, self.text = next(lines, (1, ""))
            _, following = next(lines, (0, ""))
        if not self.text:
            raise Refused(1, "o arquivo está vazio")
        self.format = self._format(following)
        self.bank = self.text[:3] if self.format == "240" else self.text[76:79]
        if not re.fullmatch("[0-9]{3}", self.bank):
            raise Refused(self.line, "o cabeçalho não traz o código do banco onde deveria")

    def _format(self, following: str) -> Literal["240", "400"]:
        header = self.text
        if header[:9].upper() == "02RETORNO":
            return "400"
        direction = self._direction_240(following) if header[3:8] == "00000" else None
        if direction == "2":
            return "240"
        if direction == "1" or header[:9].upper() == "01REMESSA":
            raise Refused(self.line, "este é um arquivo de remessa; use o retorno, que é o que o banco devolve")
        if direction in ("3", "4", "5"):
            raise Refused(self.line, "este é um relatório de pré-crítica da remessa, não um retorno de cobrança")
        raise Refused(self.line, "não é o cabeçalho de um arquivo de retorno CNAB 240 ou 400")

    def _direction_240(self, following: str) -> str:
        # Where the date does not follow it, the header was edited, and the first batch must say that it is a return.
        dated = re.fullmatch("[0-9]{4}20[0-9]{2}", self.text[143:151])
        return "2" if not dated and following[7:9] == "1T" else self.text[142:143]


class Lines:
    """What stands between a header and its trailer. It is read from the file each time, and never kept."""

    def __init__(self, file: BinaryIO, header: Header) -> None:
        self._file, self._header = file, header
        self._type_at = slice(7, 8) if header.format == "240" else slice(0, 1)
        # The trailer comes first: it tells whether the file is whole, and how wide its lines should be.
        self.count, (last, trailer) = deque(enumerate(_filled_lines(file), 1), maxlen=1).pop()
        self._trailer = trailer.rstrip("\x1a\x00")
        if self.count == 1 or self._trailer[self._type_at] != "9":
            raise Refused(last, "o arquivo acaba sem o trailer: está incompleto; baixe-o de novo")

    def declared_count(self) -> int | None:
        """How many lines the trailer says that the file has."""
        field = self._trailer[23:29] if self._header.format == "240" else self._trailer[394:400]
        return int(field) or None if re.fullmatch("[0-9]{6}", field) else None

    def records(self, u_only_for: Collection[str] | None) -> Iterator[Record]:
        """A T segment must have its U, unless `u_only_for` is given and lacks its code."""
        return self._records_240(u_only_for) if self._header.format == "240" else self._records_400()

    def _body(self) -> Iterator[tuple[int, str]]:
        with closing(_filled_lines(self._file)) as lines:
            yield from islice(lines, 1, self.count - 1)
            if next(lines, (0, ""))[1].rstrip("\x1a\x00") != self._trailer:
                raise InvalidInput("O arquivo mudou enquanto era lido; importe-o de novo.")

    def _records_400(self) -> Iterator[Record]:
        for number, line in self._body():
            if line[0] not in "12345678":
                raise self._wrong_type(number, line)
            # Only titles must be whole, but a line that is too long may be a title that was pushed along.
            pushed = line[400:].strip() and (line[0] in "17" or line[1] in "17")
            if pushed or (line[0] in "17" and not (len(line) >= 400 and line[394:400].isdecimal())):
                raise Refused(number, "as colunas estão deslocadas: o número do registro não está em 395-400")
            yield Record(number, line[0], line)

    def _records_240(self, u_only_for: Collection[str] | None) -> Iterator[Record]:
        # Trailing blanks may have been cut, so width tells only of a line that has kept its own, as the trailer has.
        header, trailer = self._header.text, self._trailer
        width = len(header) if len(header) == len(trailer) and trailer.endswith(" ") else None

        def whole(number: int, line: str) -> str:
            if line[240:].strip() or (width and len(line) != width and line.endswith(" ")):
                raise Refused(number, f"as colunas estão deslocadas: há {len(line)} posições em vez de 240")
            return line[:240]

        def without_u(number: int, line: str) -> Record:
            if u_only_for is None or line[15:17] in u_only_for:
                raise Refused(number, "o segmento T não é seguido do seu segmento U")
            return Record(number, "T", whole(number, line).ljust(240))

        t_number, t = 0, ""  # A T segment that waits for its U.
        for number, line in self._body():
            if t and line[7:8] == "3" and line[13:14] == "U":
                yield Record(t_number, "T", whole(t_number, t).ljust(240) + whole(number, line))
                t = ""
                continue
            if t:
                yield without_u(t_number, t)
                t = ""
            if not _BATCH_OR_SEGMENT.match(line):
                raise self._wrong_type(number, line)
            if line[7] == "1":
                yield Record(number, "batch", line)
            elif line[7] == "5":
                continue
            elif line[13] == "T":
                t_number, t = number, line
            elif line[13] == "U":
                raise Refused(number, "o segmento U não vem depois de um segmento T")
            else:
                yield Record(number, line[13], line)
        if t:
            yield without_u(t_number, t)

    def _wrong_type(self, number: int, line: str) -> Refused:
        if line[self._type_at] == "9":
            return Refused(number, "há linhas depois do trailer; se são dois arquivos, importe um de cada vez")
        return Refused(number, f"o tipo de registro não existe no CNAB {self._header.format}")


def _filled_lines(file: BinaryIO) -> Generator[tuple[int, str], None, None]:
    """Each line with its number. Blank lines are passed over, and keep their numbers."""
    if file.seek(0, os.SEEK_END) > MAX_BYTES:
        raise InvalidInput(f"O arquivo passa do limite de {MAX_BYTES // 1_000_000} MB.")
    number = 0
    with open_text(file, "latin-1") as text:
        while block := text.read(MAX_WIDTH) + text.readline(MAX_WIDTH):
            block = unicodedata.normalize("NFC", block)  # An accented letter takes one position.
            for line in block.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n"):
                number += 1
                if len(line) >= MAX_WIDTH:
                    raise Refused(number, "a linha é longa demais para ser de um retorno CNAB 240 ou 400")
                if line.lstrip(" \t\x1a\x00"):
                    yield number, line
            if number > MAX_LINES:
                raise InvalidInput("O arquivo tem mais linhas do que um retorno pode numerar.")
