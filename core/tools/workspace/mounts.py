"""What a sandboxed command sees: its files and its environment, as bubblewrap options."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from core.tools.workspace.folder import MOUNT_POINT, Folder

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# The rest of /etc describes the host, and may hold secrets.
_SYSTEM_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release")
_RUST = "/opt/rust"
_SCRATCH_BYTES = 256 * 1024 * 1024
_ENVIRONMENT = {
    "PATH": f"{_RUST}/bin:/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "USER": "corvid",
    # Without a name and an address, git refuses to commit.
    "GIT_AUTHOR_NAME": "Corvid",
    "GIT_COMMITTER_NAME": "Corvid",
    "EMAIL": "corvid@localhost",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "CARGO_NET_OFFLINE": "true",
    # One job a core would pass the limits on a large machine.
    "CARGO_BUILD_JOBS": "2",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
}


def view_options(folder: Folder, *, read_only: bool) -> list[str]:
    options = _system_options()
    options += ["--ro-bind" if read_only else "--bind", str(folder.root), str(MOUNT_POINT)]
    for path in folder.private:
        if any(path.is_relative_to(system) for system in _SYSTEM):
            options += _cover(path, str(path))
    for path in folder.hidden:
        options += _cover(path, str(MOUNT_POINT / path.name))
    environment = _ENVIRONMENT | ({"CARGO_TARGET_DIR": "/tmp/target"} if read_only else {})
    for name, value in environment.items():
        options += ["--setenv", name, value]
    return [*options, "--remount-ro", "/", "--chdir", str(MOUNT_POINT)]


def _system_options() -> list[str]:
    options = []
    for path in map(Path, _SYSTEM):
        if path.is_symlink():
            options += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            options += ["--ro-bind", str(path), str(path)]
    for name in _SYSTEM_SETTINGS:
        options += ["--ro-bind-try", name, name]
    if toolchain := _rust_toolchain():
        options += ["--ro-bind", toolchain, _RUST]
    # Read-only, since a bot that runs as root owns the kernel's settings in /proc.
    options += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    for scratch in ("/tmp", "/dev/shm"):
        options += ["--size", str(_SCRATCH_BYTES), "--tmpfs", scratch]
    return [*options, "--remount-ro", "/dev"]


def _cover(path: Path, seen_at: str) -> list[str]:
    if path.is_dir():
        return ["--tmpfs", seen_at, "--remount-ro", seen_at]
    return ["--ro-bind", "/dev/null", seen_at] if path.exists() else []


@cache
def _rust_toolchain() -> str | None:
    """The toolchain alone, without ~/.cargo and the registry tokens in it."""
    rustc = shutil.which("rustc")
    if rustc is None:
        return None
    try:
        # From the root, so that no project's rust-toolchain.toml chooses what runs unsandboxed.
        found = subprocess.run(
            [rustc, "--print", "sysroot"], cwd="/", capture_output=True, timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    sysroot = found.stdout.decode().strip()
    return None if sysroot in ("/usr", "/usr/local") else sysroot
