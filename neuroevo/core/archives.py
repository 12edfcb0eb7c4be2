"""The zip files that np.savez and torch.save write, read so that no damage goes unnoticed."""

import errno
import io
import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

END_RECORD = struct.Struct("<10xH10x")
"""The last record of a zip file, which gives the number of its entries, up to 65,535."""


class Archive(Mapping[str, np.ndarray]):
    """Reads an array each time that it is asked for."""

    def __init__(self, entries: zipfile.ZipFile) -> None:
        self._entries = entries

    def __getitem__(self, name: str) -> np.ndarray:
        # Read whole, since NumPy would trust a damaged shape and stop before the checksum.
        return np.load(io.BytesIO(self._entries.read(f"{name}.npy")), allow_pickle=False)

    def __iter__(self) -> Iterator[str]:
        return (name.removesuffix(".npy") for name in self._entries.namelist())

    def __len__(self) -> int:
        return len(self._entries.infolist())


def write_archive(file: BinaryIO, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    """As np.savez does, but each array is made contiguous only for as long as it is being written."""
    with zipfile.ZipFile(file, "w") as entries:
        for name, array in arrays:
            with entries.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, np.asarray(array, order="C"), allow_pickle=False)


def check_torch_file(path: Path) -> None:
    """Raises `zipfile.BadZipFile` if what torch.save wrote is damaged, since torch.load verifies no checksum."""
    with checked_zip(path) as entries:
        for entry in entries.infolist():
            if entry.file_size and entry.external_attr & stat.FILE_ATTRIBUTE_DIRECTORY:  # torch would leave it unread
                raise zipfile.BadZipFile("an entry is marked as a folder")
            if entry.CRC:  # torch can be told to write none
                entries.read(entry)


@contextmanager
def checked_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """The open file. Any damage that is met, now or while an entry is read, raises `zipfile.BadZipFile`."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as entries:
            _check_directory(file, entries)
            yield entries
    # A RuntimeError is zipfile's answer to a header that names an unknown version or asks for a password.
    except (zlib.error, struct.error, EOFError, UnicodeError, OverflowError, RuntimeError) as error:
        raise zipfile.BadZipFile(error) from error
    except OSError as error:
        if error.errno != errno.EINVAL:  # a damaged offset makes zipfile seek before the file's start
            raise
        raise zipfile.BadZipFile(error) from error


def _check_directory(file: BinaryIO, entries: zipfile.ZipFile) -> None:
    """No checksum covers the directory, in which a damaged name or length would make entries vanish."""
    file.seek(-END_RECORD.size - len(entries.comment), os.SEEK_END)
    (count,) = END_RECORD.unpack(file.read(END_RECORD.size))
    if count != min(len(entries.infolist()), 0xFFFF):
        raise zipfile.BadZipFile("entries are missing")
    for entry in entries.infolist():
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("unknown compression")
        entries.open(entry).close()  # compares the name with that in the entry's own header
