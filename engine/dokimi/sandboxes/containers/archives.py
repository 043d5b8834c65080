"""Files as tar archives, which is how the engine takes and gives them."""

import io
import posixpath
import tarfile
import time
from collections.abc import Iterable, Sequence

from dokimi.core.files import File


def pack(files: Iterable[File], below: str = "", folders: Sequence[str] = ()) -> bytes:
    """An archive of `files`, and of `folders` that any user may write to."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for folder in folders:
            info = tarfile.TarInfo(folder.lstrip("/"))
            info.type, info.mode, info.mtime = tarfile.DIRTYPE, 0o777, int(time.time())
            archive.addfile(info)
        for file in files:
            info = tarfile.TarInfo(posixpath.join(below, file.path).lstrip("/"))
            info.size, info.mode, info.mtime = len(file.data), 0o755 if file.executable else 0o644, int(time.time())
            if file.path.endswith("/"):
                info.type, info.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(info, io.BytesIO(file.data))
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[File, ...]:
    """The regular files of an archive. Links are not followed."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return tuple(
            File(info.name, stream.read(), bool(info.mode & 0o100))
            for info in archive
            if (info.isfile() or info.islnk()) and (stream := archive.extractfile(info))
        )


def append(merged: tarfile.TarFile, data: bytes, below: str) -> None:
    """Add the members of the archive `data`, as they are, under the folder `below`."""
    with tarfile.open(fileobj=io.BytesIO(data)) as part:
        for info in part.getmembers():
            stream = part.extractfile(info) if info.isfile() else None
            info.name, info.pax_headers = posixpath.join(below, info.name), {}
            if info.islnk():
                info.linkname = posixpath.join(below, info.linkname)
            merged.addfile(info, stream)
