"""From a path, a folder or a pattern to files, and from each file to its bytes or its text."""

import bz2
import codecs
import glob
import gzip
import hashlib
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from offchart._base.errors import InputError
from offchart._base.files import PathLike, will_read
from offchart._base.words import sample
from offchart._tables import limits

BLOCK_BYTES = 1 << 22
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_NOT_PARTS = (".", "_", "~$", "readme", "license", "licence")
_NOT_ASCII = bytes(range(128, 256))


@dataclass
class File:
    """One input file, which can be read many times. A pipe is held in memory for that."""

    path: Path
    encoding: str | None = None
    piped: bytes | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        """The number of bytes as stored."""
        return self.path.stat().st_size if self.piped is None else len(self.piped)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the bytes as stored. Faults of the disk or of a compression become messages."""
        try:
            with self.path.open("rb") if self.piped is None else io.BytesIO(self.piped) as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise InputError(f"Cannot read {self.path}: {cause}.") from error

    def check_unpacked(self, size: int) -> None:
        """Refuse a file that unpacks to far more than any real table does."""
        if size > max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * self.size):
            raise InputError(
                f"{self.path} unpacks to over {limits.UNPACKED_RATIO} times its size, which is "
                "the limit. If that is right, unpack it yourself or save it as CSV."
            )

    def text(self, block_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Yield the text in blocks of UTF-8, in which every line ends in a line feed alone."""
        held = b""
        for block in self._decoded(block_bytes):
            # The meaning of a last CR or backslash depends on the byte after it.
            block, held = held + block, b""
            if block.endswith((b"\r", b"\\")):
                kept = len(block[:-1].rstrip(b"\\"))
                block, held = block[:kept], block[kept:]
            if b"\0" in block:
                raise self._not_text()
            yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
        yield held.replace(b"\r", b"\n")

    def _decoded(self, block_bytes: int) -> Iterator[bytes]:
        decoder, lines = None, 1
        for block in self._unpacked(block_bytes):
            if not decoder and (self.encoding or not block.isascii()):
                decoder = _decoder(self.encoding or self._detect(block, len(block) < block_bytes))
            try:
                if decoder:
                    block = decoder.decode(block, not block).replace("\ufeff", "").encode()
            except UnicodeError as error:
                lines += block.count(b"\n", 0, getattr(error, "start", 0))
                raise self._not_text(f", line {lines}") from error
            lines += count_lines(block)
            yield block

    def _detect(self, block: bytes, last: bool) -> str:
        from charset_normalizer import from_bytes

        whole = block if last or b"\0" in block else block.rstrip(_NOT_ASCII)
        fits = from_bytes(whole, cp_isolation=_ENCODINGS[1:], threshold=float("inf"))
        if not fits:
            raise self._not_text()
        found = min(
            (name for fit in fits for name in fit.could_be_from_charset), key=_ENCODINGS.index
        )
        if found == "cp1252":
            self.notes[:] = [f"{self.path} is not UTF-8, and was read as Windows-1252."]
        return found

    def _not_text(self, place: str = "") -> InputError:
        return InputError(
            f"{self.path}{place}: this is not {self.encoding or 'UTF-8'} text. Save it as UTF-8 "
            "CSV, Parquet or xlsx, or name its encoding with --encoding."
        )

    def _unpacked(self, block_bytes: int) -> Iterator[bytes]:
        with self.open() as stored:
            stream, size = self._unpacker(stored), 0
            while block := stream.read(block_bytes):
                size += len(block)
                self.check_unpacked(size)
                yield block
        yield b""

    def _unpacker(self, stored: IO[bytes]) -> Any:
        start = stored.read(10)
        stored.seek(0)
        if start.startswith(b"\x1f\x8b"):
            return gzip.open(stored)
        if start.startswith(b"BZh") and start.endswith(b"1AY&SY"):
            return bz2.open(stored)
        if start.startswith(b"\xfd7zXZ"):
            return lzma.open(stored)
        if not start.startswith(b"PK\x03\x04"):
            return stored
        archive = zipfile.ZipFile(stored)
        members = [
            each for each in archive.infolist() if _is_part(each.filename) and each.file_size
        ]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(
                f"{self.path} is an archive of {sample(archive.namelist())}, not one open table. "
                "Unpack it, and name the file to read."
            )
        return archive.open(members[0])


def count_lines(text: bytes) -> int:
    """Return the number of line feeds, several times faster than `bytes.count` does."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def find_files(path: PathLike, encoding: str | None) -> list[File]:
    """Return the file at a path, the parts in a folder, or the files that match a pattern."""
    paths = _list_files(path)
    will_read(*paths)
    return [File(p, encoding, None if p.is_file() else _drain(p)) for p in paths]


def _list_files(path: PathLike) -> list[Path]:
    if "://" in os.fspath(path):
        raise InputError(f"{path} is an address. offchart reads local files: download it first.")
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)
    try:
        if place.is_dir():
            found = [p for p in place.rglob("*") if _is_part(p.relative_to(place).as_posix())]
        elif place.exists():
            return [place]
        else:
            matches = glob.glob(str(place), recursive=True)  # noqa: PTH207 (it may be absolute)
            found = [Path(each) for each in matches if _is_part(Path(each).name)]
        files = [each for each in sorted(found) if each.is_file()]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not files:
        cause = "the folder holds no table" if place.is_dir() else "there is no such file"
        raise InputError(f"Cannot read {path}: {cause}. Check the path.")
    return files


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


def _is_part(name: str) -> bool:
    """Leave out what lies beside the parts of a table, such as _SUCCESS and a README."""
    return not any(step.startswith(_NOT_PARTS) for step in name.lower().split("/"))


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise InputError(
            f'"{encoding}" is not a text encoding. Give --encoding one such as utf-8 or cp1252.'
        ) from error
    return codecs.getincrementaldecoder(encoding)()
