"""Changing several files of a folder as one step, whenever the process may be killed or the disk may fill.

Files are written to a hidden draft. A new folder is that draft, renamed. In a folder that exists, the draft is renamed
to `PENDING`, which is the commit; its files are then moved into place, by this process or by the next to look.
The folder itself stays, for it may be a mount point, someone's working directory, or hold other people's files.
"""

import glob
import json
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lungseg.errors import InputError
from lungseg.storage import refusing_damage, replacing

PENDING = ".pending"
_REMOVALS = ".remove.json"
_LOCK = ".lock"
_ABANDONED_AFTER_S = 3600
_LOCK_WAIT_S = 60


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty hidden folder on the same disk as `folder`, removed afterwards."""
    home, prefix = (folder, ".draft-") if folder.is_dir() else (folder.parent, f".{folder.name[:40]}.draft-")
    home.mkdir(parents=True, exist_ok=True)
    for left_over in home.glob(glob.escape(prefix) + "[0-9a-f]" * 12):
        with suppress(OSError):
            if time.time() - left_over.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(left_over)
    draft = home / (prefix + uuid.uuid4().hex[:12])
    try:
        draft.mkdir()
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def create(draft: Path, folder: Path) -> bool:
    """Make the draft the folder, unless there is one by now."""
    if folder.exists():
        return False
    try:
        draft.rename(folder)
    except OSError:
        if folder.exists():
            return False
        raise
    return True


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The system releases the lock of a process that dies."""
    from filelock import FileLock, Timeout  # Slow to import, and a new case needs no lock.

    with suppress(FileExistsError):
        (folder / _LOCK).touch(exist_ok=False)
        with suppress(OSError):
            (folder / _LOCK).chmod(folder.stat().st_mode & 0o666)  # Whoever may write the folder may lock it.
    try:
        with FileLock(folder / _LOCK, timeout=_LOCK_WAIT_S):
            _complete(folder)
            yield
    except Timeout:
        raise InputError(f"Another program has been writing to {folder} for a minute. Try again later.") from None


def commit(draft: Path, folder: Path, remove: Iterable[str]) -> None:
    """Under `locked`: remove the named files, in this order, and then move the draft's files in."""
    with replacing(draft / _REMOVALS) as removals:
        removals.write_text(json.dumps(list(remove)), encoding="utf-8")
    try:
        draft.rename(folder / PENDING)
        _complete(folder)
    except KeyboardInterrupt:
        _complete(folder)
        raise


def recover(folder: Path) -> None:
    """Complete a change whose writer is still at it, or died after the commit."""
    if (folder / PENDING).exists():
        with locked(folder):
            pass


def _complete(folder: Path) -> None:
    pending = folder / PENDING
    if not pending.exists():
        return
    if (pending / _REMOVALS).exists():
        with refusing_damage(pending / _REMOVALS, "list of files"):
            names = [Path(name).name for name in json.loads((pending / _REMOVALS).read_bytes())]
        for name in names:
            (folder / name).unlink(missing_ok=True)
        (pending / _REMOVALS).unlink()
    for file in sorted(pending.iterdir()):
        file.replace(folder / file.name)
    pending.rmdir()
