"""One input file, as bytes or as text."""

import codecs
import hashlib
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np
from xopen import xopen

from offchart._base.errors import InputError, option
from offchart._base.files import PathLike, will_read, will_read_table
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._base.words import sample
from offchart._data.tables.folders import Partition, is_part, list_files

BLOCK_BYTES = 1 << 22
# A file may unpack to this many times its size, or to _ALWAYS_UNPACKED bytes if that is more.
_MAX_RATIO, _ALWAYS_UNPACKED = 200, 100_000_000
ZIP_START = b"PK\x03\x04"
_NOT_ASCII = bytes(range(128, 256))
_LINE_END = re.compile(rb"\r{0,2}\n|\r")
# Files that were joined end to end each start with a byte order mark.
_LEADING_MARK = re.compile("(?<![^\r\n])\ufeff+")


@dataclass
class File:
    """One input file, which can be read many times. A pipe is held in memory for that.

    Attributes:
        partition: The columns that its folders or its table's log hold for all its rows.
    """

    path: Path
    reading: Reading = field(default_factory=Reading)
    piped: bytes | None = None
    partition: Partition = field(default_factory=Partition)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # A cluster's workers may stand in another folder.
        self.location = self.path.absolute()

    @property
    def size(self) -> int:
        """The number of bytes as stored."""
        return self.location.stat().st_size if self.piped is None else len(self.piped)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the bytes as stored. Faults of the disk or of an archive become messages."""
        try:
            with (
                self.location.open("rb") if self.piped is None else io.BytesIO(self.piped) as stream
            ):
                yield stream
        except (
            OSError,
            EOFError,
            lzma.LZMAError,
            zipfile.BadZipFile,
            NotImplementedError,
        ) as error:
            raise self.unreadable(error) from error

    def unreadable(self, error: Exception) -> InputError:
        """Return the message for an error that a library raised in reading this file."""
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        return InputError(f"Cannot read {self.path}: {cause[:200]}.")

    def check_unpacked(self, size: int) -> None:
        """Refuse a file that unpacks to far more than any real table does."""
        if size > max(_ALWAYS_UNPACKED, _MAX_RATIO * self.size):
            raise InputError(
                f"{self.path} unpacks to over {_MAX_RATIO} times its size, which is "
                "the limit. If that is right, unpack it yourself or save it as CSV."
            )

    def text(self, block_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Yield the text in blocks of UTF-8, with the file's own line end as a line feed."""
        held, line_end = b"", None
        for block in self._decoded(block_bytes):
            # The meaning of a last CR depends on the bytes after it.
            block, held = held + block, b""
            if block.endswith(b"\r"):
                kept = len(block) - 1 - block.endswith(b"\r\r")
                block, held = block[:kept], block[kept:]
            if b"\0" in block:
                raise self._not_text()
            line_end = line_end or _LINE_END.search(block)
            end = line_end[0] if line_end else b"\n"
            yield block if end == b"\n" else block.replace(end, b"\n")
        yield held.replace(b"\r", b"\n")

    def _decoded(self, block_bytes: int) -> Iterator[bytes]:
        encoding, decoder, lines = self.reading.encoding, None, 1
        for block in self._unpacked(block_bytes):
            encoding = encoding or self._encoding_of(block, is_whole=len(block) < block_bytes)
            decoder = decoder or (encoding and codecs.getincrementaldecoder(encoding)())
            try:
                if decoder:
                    text = decoder.decode(block, not block)
                    block = (_LEADING_MARK.sub("", text) if "\ufeff" in text else text).encode()
            except UnicodeError as error:
                lines += block.count(b"\n", 0, getattr(error, "start", 0))
                raise self._not_text(f", line {lines}") from error
            lines += count_lines(block)
            yield block

    def _encoding_of(self, block: bytes, *, is_whole: bool) -> str | None:
        """Return the encoding of a block, or None for ASCII, which shows nothing yet."""
        named = self.reading.fallback_encoding
        if block.isascii():  # as ISO 2022 is too, with its escapes, and some UTF-16, with its zeros
            return named if b"\x1b" in block or b"\0" in block else None
        from charset_normalizer import from_bytes

        # Ids are no prose, so the library may judge only whether they decode.
        found = from_bytes(
            block if is_whole or b"\0" in block else block.rstrip(_NOT_ASCII),
            cp_isolation=["utf_8", "utf_16", named or "cp1252"],
            steps=1,
            chunk_size=1,
            threshold=float("inf"),
            preemptive_behaviour=False,
        ).best()
        if found is None:
            raise self._not_text()
        if found.encoding == "cp1252" and not named:
            self.notes[:] = [warning(f"{self.path} is not UTF-8, and was read as Windows-1252.")]
        return found.encoding

    def _not_text(self, place: str = "") -> InputError:
        named = self.reading.encoding or self.reading.fallback_encoding or "UTF-8"
        return InputError(
            f"{self.path}{place}: this is not {named} text. Save it as UTF-8 CSV, Parquet or xlsx, "
            f"or name its encoding with {option('encoding')}."
        )

    def _unpacked(self, block_bytes: int) -> Iterator[bytes]:
        with self.open() as stored:
            size = 0
            try:
                with self._unpacker(stored) as stream:
                    while block := stream.read(block_bytes):
                        size += len(block)
                        self.check_unpacked(size)
                        yield block
            except (InputError, MemoryError):
                raise
            except Exception as error:  # each library of compression has errors of its own
                raise self.unreadable(error) from error
        yield b""

    def _unpacker(self, stored: IO[bytes]) -> IO[bytes]:
        is_zip = stored.read(len(ZIP_START)) == ZIP_START
        if not is_zip:
            # xopen would trust the extension of a stream that has a name.
            if self.piped is None:
                stored = io.BufferedReader(io.FileIO(stored.fileno(), closefd=False))
            stored.seek(0)
            return xopen(stored, "rb", threads=0)
        archive = zipfile.ZipFile(stored)
        members = [each for each in archive.infolist() if is_part(each.filename) and each.file_size]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(
                f"{self.path} is an archive of {sample(archive.namelist())}, not one open table. "
                "Unpack it, and name the file to read."
            )
        return archive.open(members[0])


def count_lines(text: bytes) -> int:
    """Return the number of line feeds, several times faster than `bytes.count` does."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def find_files(path: PathLike, reading: Reading) -> list[File]:
    """Return the files of the table at a path, a folder or a pattern."""
    found = list_files(path)
    will_read(*found)
    will_read_table(path)
    return [
        File(each, reading, None if each.is_file() else _drain(each), partition)
        for each, partition in found.items()
    ]


def fingerprint(files: list[File]) -> str:
    """Return the SHA-256 of the files' bytes, end to end."""
    digest = hashlib.sha256()
    for file in files:
        with file.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                digest.update(block)
    return digest.hexdigest()


def _drain(pipe: Path) -> bytes:
    if not pipe.is_fifo():
        raise InputError(f"Cannot read {pipe}: it is neither a file nor a pipe. Check the path.")
    return pipe.read_bytes()
