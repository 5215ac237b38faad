"""Describes the machine that Corvid runs on, without names, addresses or serial numbers."""

import os
import platform
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

_GIB = 1024**3
_INXI_OPTIONS = ("--cpu", "--graphics", "--disk", "--filter", "--color", "0", "--tty")


def describe_system(folder: Path) -> str:
    memory, disk = psutil.virtual_memory(), shutil.disk_usage(folder)
    lines = [
        f"System: {_distribution()}, kernel {platform.release()}, {platform.machine()}",
        f"CPU: {os.cpu_count()} logical cores, load {psutil.getloadavg()[0]:.2f}",
        f"Memory: {memory.available / _GIB:.1f} GiB free of {memory.total / _GIB:.1f} GiB",
        f"Disk: {disk.free / _GIB:.1f} GiB free of {disk.total / _GIB:.1f} GiB",
        f"Uptime: {(time.time() - psutil.boot_time()) / 3600:.1f} hours",
    ]
    if inxi := shutil.which("inxi"):
        # Outside the sandbox, which hides the hardware. The model supplies no part of the command.
        with suppress(OSError, subprocess.SubprocessError):
            report = subprocess.run(
                [inxi, *_INXI_OPTIONS],
                env={"PATH": os.defpath},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=10,
                check=True,
            )
            lines += ["From inxi:", report.stdout.decode(errors="replace").strip()]
    return "\n".join(lines)


def _distribution() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.system()
