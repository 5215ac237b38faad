"""Downloads a model, quantises it once, and keeps the result outside the data folder."""

import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from core.base.errors import CorvidError
from core.settings.section import cache_dir

WEIGHTS_FILE = "weights-0.uqff"
NEEDED_FILES = [
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer*.json",
    "chat_template.*",
    "model*.safetensors*",
]
Q4K_BLOCK = 256


def folder_of(model: str) -> Path:
    source = Path(model).expanduser()
    origin = str(source.resolve()) if source.is_dir() else model
    digest = hashlib.sha256(origin.encode()).hexdigest()[:8]
    return cache_dir() / "quantised" / f"{Path(origin).name}-{digest}"


def is_ready(model: str) -> bool:
    return (folder_of(model) / WEIGHTS_FILE).exists()


def prepare(model: str) -> None:
    """Safe to run from several processes at once, and to interrupt."""
    from filelock import FileLock

    folder = folder_of(model)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if is_ready(model):
            return
        source = _download(model)
        print(f"Quantising {model}. This happens once, and takes a minute.", file=sys.stderr)
        unfinished = Path(f"{folder}.partial")
        for leftover in (unfinished, folder):
            shutil.rmtree(leftover, ignore_errors=True)
        unfinished.mkdir()
        _quantise(source, unfinished)
        unfinished.rename(folder)


def _download(model: str) -> Path:
    if (local := Path(model).expanduser()).is_dir():
        return local
    from huggingface_hub import errors, snapshot_download

    print(f"Fetching the embedded model, {model}.", file=sys.stderr)
    try:
        return Path(snapshot_download(model, allow_patterns=NEEDED_FILES))
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise CorvidError(
            f"{model} is neither a folder nor an open model on Hugging Face; check llm.model."
        ) from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise CorvidError(f"{model} could not be saved: {error.strerror}.") from None
        raise CorvidError(
            f"The embedded model {model} could not be downloaded: connect to the network for "
            "the first run, or set GROQ_API_KEY or CORVID_LLM_BASE_URL."
        ) from None


def _quantise(source: Path, folder: Path) -> None:
    from mistralrs import ModelDType, Runner, Which

    width = json.loads((source / "config.json").read_text()).get("hidden_size", Q4K_BLOCK)
    # Q4K does not fit narrower models, and mistralrs's substitute for it is slower than Q8.
    kind = "Q8_0" if width % Q4K_BLOCK else "Q4K"
    which: Any = Which.Plain(
        model_id=str(source), write_uqff=str(folder / "weights.uqff"), dtype=ModelDType.F16
    )
    Runner(which, in_situ_quant=kind, token_source="none")
