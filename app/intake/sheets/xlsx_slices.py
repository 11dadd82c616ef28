"""Cuts the tabs of a large XLSX into small workbooks, because the library holds a whole tab in memory.

Only the library interprets cells. A slice has no table of shared strings: each one is copied into the cells that use
it, so a reference that is missed here is an error there, never the wrong text. Like workbook.py, whose process runs
it, this file imports nothing from the application.
"""

import html
import io
import pickle
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import BinaryIO
from xml.etree.ElementTree import ParseError, iterparse
from zipfile import ZipFile, is_zipfile

MAX_ELEMENT_BYTES = 4 * 2**20  # One row, or one shared string.
MAX_SLICE_BYTES = 32 * 2**20  # With its shared strings copied in.
MAX_SLICE_ROWS = 10_000  # The library also takes memory for the empty rows between two others.
BLOCK_STRINGS, CACHED_BLOCKS = 32, 256  # Shared strings wait on disk in blocks, as neighbours are used together.

_PREFIX = rb"(?:[\w.-]++:)?+"
_ROW = re.compile(rb"""<%brow(?=[\s/>])(?:[^>]*?\sr\s*=\s*["'](\d+))?""" % _PREFIX)
_STRING = re.compile(rb"<%bsi(?:\s[^>]*?)?(?:/>|>((?:[^<]++|<(?!/%bsi\s*>))*+)<)" % (_PREFIX, _PREFIX))
_FORMULA = rb"<%bf\b[^<]*(?:</%bf>\s*)?" % (_PREFIX, _PREFIX)
_REFERENCE = re.compile(
    rb"""t\s*=\s*["']s["']([^<>]*>)\s*(?:%b)??<%bv(?:\s[^>]*)?>(\d+)</[^>]*>""" % (_FORMULA, _PREFIX)
)
_CDATA_OR_COMMENT = re.compile(rb"<!(?:\[CDATA\[(.*?)\]\]>|--.*?-->|(.*))", re.DOTALL)


def large_parts(file: BinaryIO, over_bytes: int) -> dict[str, str]:
    """The root element of each XML part, by the part's name. Empty if the workbook is to be read whole."""
    if not is_zipfile(file):
        return {}
    roots = {}
    with ZipFile(file) as book:
        if sum(part.file_size for part in book.infolist()) <= over_bytes:
            return {}
        for name in (name for name in book.namelist() if name.lower().endswith((".xml", ".rels"))):
            try:
                with book.open(name) as part:
                    roots[name] = next(iterparse(part, ["start"]))[1].tag.rpartition("}")[2]
            except (ParseError, ValueError, LookupError):  # The library is less strict.
                return {}
    return roots if "worksheet" in roots.values() and [*roots.values()].count("sst") <= 1 else {}


class Slicer:
    """Raises ValueError or IndexError for a damaged workbook and MemoryError for a slice that cannot be made small."""

    def __init__(self, book: ZipFile, roots: dict[str, str], size: int, strings: BinaryIO) -> None:
        self.book, self.size, self.strings = book, size, strings
        self.tabs = [name for name, root in roots.items() if root == "worksheet"]
        self.common = {
            name: book.read(name) for name, root in roots.items() if root in ("workbook", "styleSheet", "Relationships")
        }
        self.offsets: list[int] = []
        self.block = lru_cache(CACHED_BLOCKS)(self._read_block)
        for name in (name for name, root in roots.items() if root == "sst"):
            texts = chain.from_iterable(map(_STRING.findall, self._children(name, b"sst", b"si")))
            while block := [b"<is>%b</is>" % text for text in islice(texts, BLOCK_STRINGS)]:
                self.offsets.append(strings.tell())
                pickle.dump(block, strings)

    def index(self) -> BinaryIO:
        """A workbook in which each tab holds only its number for `slices`, so the library says which part is which."""
        return self._workbook({name: b"<row><c><v>%d</v></c></row>" % tab for tab, name in enumerate(self.tabs)})

    def slices(self, tab: int) -> Iterator[BinaryIO]:
        """Workbooks with a run of the tab's rows each, under the numbers that they have in the tab."""
        for above, xml in self._runs(self.tabs[tab]):
            # A row with no number of its own follows the one before it.
            yield self._workbook({self.tabs[tab]: (b'<row r="%d"/>' % above if above else b"") + self._inline(xml)})

    def _runs(self, name: str) -> Iterator[tuple[int, bytes]]:
        number = 0
        for xml in self._children(name, b"sheetData", b"row"):
            start, above, first = 0, number, number
            for row in _ROW.finditer(xml):
                previous, number = number, int(row[1] or number + 1)
                if abs(number - first) > MAX_SLICE_ROWS:
                    yield above, xml[start : row.start()]
                    start, above, first = row.start(), previous, number
            yield above, xml[start:]

    def _children(self, name: str, parent: bytes, child: bytes) -> Iterator[bytes]:
        """What is inside `parent`, in pieces of about `size` bytes that each end before a `child`."""
        xml, is_inside = b"", False
        with self.book.open(name) as part:
            while more := part.read(self.size):
                if len(xml) > MAX_ELEMENT_BYTES:
                    raise MemoryError
                xml = _CDATA_OR_COMMENT.sub(_as_text, xml + more)
                if b"<!" in xml:  # It ends further on.
                    continue
                if not is_inside and (opening := re.search(rb"<%b%b\b[^>]*>" % (_PREFIX, parent), xml)):
                    if opening[0].endswith(b"/>"):
                        return
                    xml, is_inside = xml[opening.end() :], True
                if parent in xml and (closing := re.search(rb"</%b%b\s*>" % (_PREFIX, parent), xml)):
                    yield xml[: closing.start()]
                    while part.read(self.size):  # The checksum is compared only at the end.
                        pass
                    return
                if is_inside and (whole := re.match(rb"(?s).+(?=<%b%b[\s/>])" % (_PREFIX, child), xml)):
                    yield whole[0]
                    xml = xml[whole.end() :]
        raise ValueError(f"{name} is cut short")

    def _inline(self, xml: bytes) -> bytes:
        pieces = _REFERENCE.split(xml)  # Other XML, the rest of a cell's tag, a string's number, and so on.
        pieces[1::3] = [b't="inlineStr"' + rest for rest in pieces[1::3]]
        pieces[2::3] = [self.block(n // BLOCK_STRINGS)[n % BLOCK_STRINGS] for n in map(int, pieces[2::3])]
        if sum(map(len, pieces)) > MAX_SLICE_BYTES:
            raise MemoryError
        return b"".join(pieces)

    def _read_block(self, number: int) -> list[bytes]:
        self.strings.seek(self.offsets[number])
        return list(pickle.load(self.strings))

    def _workbook(self, tabs: dict[str, bytes]) -> BinaryIO:
        file = io.BytesIO()
        with ZipFile(file, "w") as book:
            for name, xml in self.common.items():
                book.writestr(name, xml)
            for name, rows in tabs.items():
                book.writestr(name, b"<worksheet><sheetData>%b</sheetData></worksheet>" % rows)
        file.seek(0)
        return file


def _as_text(match: re.Match[bytes]) -> bytes:
    """So that what looks like a tag in a comment or in CDATA is not taken for one. An unfinished one is left as is."""
    if match[2] is not None:
        return match[0]
    return html.escape((match[1] or b"").decode()).encode()
