"""A folder that no path or link can leave."""

import os
import re
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from core.plugin.tool_context import ToolError

MOUNT_POINT = PurePosixPath("/workspace")
"""Where commands see the folder. The file tools accept paths that start with it too."""

MAX_FILE_BYTES = 8 * 1024 * 1024
_MAX_PATH_CHARACTERS = 1024


class Folder:
    """The files under `root`, less the `private` paths, which are Corvid's data and settings."""

    def __init__(self, root: Path, private: Sequence[Path] = ()) -> None:
        self.root = root.resolve()
        self.private = sorted({path.resolve() for path in private})
        inside = {path for path in self.private if path.is_relative_to(self.root)}
        self.hidden = sorted(path for path in inside if inside.isdisjoint(path.parents))
        self._reserved = [path for path in private if path.parent.resolve() == self.root]
        if not self.root.is_dir():
            raise ToolError("The workspace folder does not exist.")
        # A command could uncover a deeper one by renaming a folder above it.
        if any(path.parent != self.root and path.exists() for path in self.hidden):
            raise ToolError("This folder contains Corvid's own data. Work in another folder.")

    def read(self, path: str, max_bytes: int = MAX_FILE_BYTES) -> bytes:
        relative = self._resolve(path)
        with _explained(path), self._opened(relative.parent) as parent:
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            descriptor = os.open(relative.name or ".", flags, dir_fd=parent)
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.close(descriptor)
                raise ToolError(f"{path} is not a regular file. Use list_files for a folder.")
            with os.fdopen(descriptor, "rb") as file:
                data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise ToolError(
                f"{path} is over {max_bytes >> 20} MiB. Take part of it with run_shell."
            )
        return data

    def write(self, path: str, data: bytes, max_bytes: int = MAX_FILE_BYTES) -> None:
        """Replaces the file in one step, so that a failure leaves the old content."""
        relative = self._resolve(path)
        if not relative.name or path.endswith("/"):
            raise ToolError("Give the name of a file, not of a folder.")
        if len(data) > max_bytes:
            raise ToolError(f"The content is over {max_bytes >> 20} MiB.")
        draft = f".draft-{secrets.token_hex(8)}"
        with _explained(path), self._opened(relative.parent, create=True) as parent:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    with suppress(FileNotFoundError):
                        old = os.lstat(relative.name, dir_fd=parent)
                        os.fchmod(descriptor, old.st_mode & 0o777)
                    file.write(data)
                os.replace(draft, relative.name, src_dir_fd=parent, dst_dir_fd=parent)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=parent)

    def entries(self, path: str) -> list[tuple[str, os.stat_result]]:
        """The path and status of each thing in a folder, by name. Links are not followed."""
        relative = self._resolve(path)
        with _explained(path), self._opened(relative) as folder:
            return [
                (str(relative / name), os.lstat(name, dir_fd=folder))
                for name in sorted(os.listdir(folder))  # noqa: PTH208 (a descriptor, not a path)
                if self.root / relative / name not in self.hidden
            ]

    def seen_at(self, path: str) -> PurePosixPath:
        """Where a command finds an existing file."""
        relative = self._resolve(path)
        with _explained(path):
            (self.root / relative).lstat()
        return MOUNT_POINT / relative

    @contextmanager
    def guarding_settings(self) -> Iterator[None]:
        """Renames a private file that a command creates, since no mount can cover a missing one.

        Corvid would obey a new corvid.toml on its next start, outside the sandbox.
        """
        before = {path: _identity(path) for path in self._reserved}
        try:
            yield
        finally:
            for path, identity in before.items():
                if _identity(path) not in (identity, None):
                    path.rename(f"{path}.refused-{secrets.token_hex(4)}")

    def _resolve(self, path: str) -> Path:
        given = PurePosixPath(path)
        if len(path) > _MAX_PATH_CHARACTERS:
            raise ToolError(f"A path can have at most {_MAX_PATH_CHARACTERS:,} characters.")
        if re.search("[\0\ud800-\udfff]", path):
            raise ToolError("The path contains a character that no file name can have.")
        if given.is_relative_to(MOUNT_POINT):
            given = given.relative_to(MOUNT_POINT)
        real = Path(os.path.realpath(self.root / given))
        if not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace. Use a path such as notes.txt.")
        if any(real.is_relative_to(hidden) for hidden in self.hidden):
            raise ToolError(f"{path} belongs to Corvid itself, and is closed to tools.")
        return real.relative_to(self.root)

    @contextmanager
    def _opened(self, relative: Path, *, create: bool = False) -> Iterator[int]:
        """Descends without following links: a running command may add one after `_resolve`."""
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        descriptor = os.open(self.root, flags)
        try:
            for name in relative.parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                parent, descriptor = descriptor, os.open(name, flags, dir_fd=descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)


def _identity(path: Path) -> Path | None:
    """What a name stands for: a link's target, the path itself, or nothing."""
    if path.is_symlink():
        return path.readlink()
    return path if path.exists() else None


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ToolError(f"{path} does not exist. Use list_files to see what does.") from None
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}.") from None
