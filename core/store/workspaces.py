"""Where each person's workspace folder is kept."""

import hashlib
from pathlib import Path


def person_folder(home: Path, person: str) -> Path:
    # A hash, because an API user's name may be any text.
    return home / "workspaces" / hashlib.sha256(person.encode()).hexdigest()[:16]
