"""Write files whole or not at all, and never over what wattcast did not write. Every writer comes here.

A file that no option names is signed: an empty, hidden receipt beside it has the file's checksum in its name.
Only a file that still matches its receipt is ever replaced or deleted unasked.
"""

import errno
import glob
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from wattcast.errors import WattcastError

CHECKSUM_DIGITS = 16


class CannotWrite(WattcastError):
    """An output that the system refuses, or that another command is writing."""


@contextmanager
def write_errors(target: object, *library_errors: type[Exception]) -> Iterator[None]:
    """Report a failed write, such as a full disk, as one sentence that names `target`."""
    failures: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has had enough, which is no failure
    except failures as error:
        reason = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
        raise CannotWrite(f"Cannot write {target}: {reason}.") from error


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device, or a file that the shell holds open, as /dev/stdout can be."""
    if not path.exists() or path.is_dir():
        return False
    by_descriptor = path.parent.resolve() == Path("/dev/fd").resolve()
    return not path.is_file() or by_descriptor or same_file(path, 1) or same_file(path, 2)


def lies_in(path: Path, folder: Path) -> bool:
    """Whether `folder` is one, and holds `path` at any depth, by whatever link."""
    return folder.is_dir() and path.resolve().is_relative_to(folder.resolve())


def same_file(path: Path, other: Path | int) -> bool:
    """Whether both exist and are one file, by whatever link. `other` may be a descriptor."""
    try:
        return os.path.samestat(path.stat(), os.stat(other))  # noqa: PTH116
    except OSError:
        return False


@contextmanager
def claim(path: Path) -> Iterator[Path]:
    """Keep other commands from writing `path`, and give a hidden folder beside it for unfinished work.

    A user may have a folder of that name too, so only entries named `wattcast.*` are ever touched.
    """
    target = Path(os.path.realpath(path))
    folder = target.parent / f".{target.name}.wattcast"
    if not target.parent.is_dir():
        raise CannotWrite(f"There is no folder {target.parent} to write into. Create it first.")
    if target.is_symlink() or (target.exists() and not os.access(target, os.W_OK)):
        raise CannotWrite(f"Cannot write {path}: it is read-only, or a link to itself.")
    lock = FileLock(folder / "wattcast.lock", timeout=0, is_singleton=True)  # so that claims can nest
    with write_errors(f"beside {path}, in {folder}"):
        try:
            lock.acquire()
        except Timeout:
            raise CannotWrite(f"Another command is writing {path}. Wait, or choose another name.") from None
    try:
        yield folder
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):  # unless there is work to resume
            folder.rmdir()


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """Give an empty, private folder on the disk of `path`, in which to prepare what replaces it."""
    with claim(path) as folder, write_errors(path):
        staged = folder / "wattcast.staged"
        shutil.rmtree(staged, ignore_errors=True)  # left by a command that was killed
        staged.mkdir(mode=0o700)
        try:
            yield staged
        finally:
            shutil.rmtree(staged, ignore_errors=True)


def settle(new: Path, old: Path) -> None:
    """Get a staged file ready to take the place of `old`: on the disk, and with its owner and mode."""
    with new.open("rb+") as file:
        os.fsync(file.fileno())
    inherit_access(new, old)


def inherit_access(new: Path, old: Path) -> None:
    if old.exists():
        with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no chown
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
        with suppress(PermissionError):  # FAT and some shares have no modes
            shutil.copymode(old, new)


def publish(staged: Path, folder: Path, outdated: Iterable[Path] = ()) -> None:
    """Move the staged files into `folder`, then delete those of `outdated` that they did not replace."""
    names = sorted(path.name for path in staged.iterdir())  # receipts first, so no file is ever without one
    leftovers = [path for path in outdated if path.name not in names]
    for name in names:
        settle(staged / name, folder / name)
    folder.mkdir(exist_ok=True)
    for name in names:
        try:
            (staged / name).replace(folder / name)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.EBUSY):
                raise
            shutil.copyfile(staged / name, folder / name)  # nothing can be renamed onto a container's mount
    for path in leftovers:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, signed: bool = False) -> Iterator[BinaryIO]:
    """Open a file that, once complete, replaces `path` or what it links to. A stream is just opened."""
    if is_stream(path):
        with write_errors(path), path.open("ab") as stream:
            yield stream
        return
    if path.is_dir():
        raise CannotWrite(f"{path} is a folder. Give a file's name.")
    with staging(path) as staged:
        target = path.resolve()
        with (staged / target.name).open("wb") as stream:
            yield stream
        if signed:
            sign(staged / target.name)
        publish(staged, target.parent, receipts(target.parent, target.name))


def write_file(path: Path, content: bytes, signed: bool = False) -> None:
    with replacing(path, signed) as stream:
        stream.write(content)


def sign(path: Path) -> None:
    _receipt(path).touch()


def is_ours(path: Path) -> bool:
    """Whether wattcast signed this file, and nobody has changed it since."""
    return path.is_file() and not path.is_symlink() and _receipt(path).exists()


def receipts(folder: Path, name: str | None = None) -> list[Path]:
    """The receipts in `folder`: all of them, or those for one name."""
    pattern = f".{glob.escape(name) if name else '*'}.{'[0-9a-f]' * CHECKSUM_DIGITS}.wattcast"
    return [path for path in folder.glob(pattern) if path.is_file() and not path.stat().st_size]


def free_name(path: Path) -> Path:
    """`path`, or where the user has a file of that name, the first of NAME-2, NAME-3 … that is not theirs."""
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(name for name in names if not os.path.lexists(name) or is_ours(name))


def discard(path: Path) -> None:
    """Delete a file if it is ours."""
    if is_ours(path):
        for each in (path, *receipts(path.parent, path.name)):
            each.unlink()


def _receipt(path: Path) -> Path:
    # Empty, because Polars refuses a folder of tables that holds any other file with content.
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()[:CHECKSUM_DIGITS]
    return path.with_name(f".{path.name}.{checksum}.wattcast")
