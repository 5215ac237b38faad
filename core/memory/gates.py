"""What a model proposes as a fact, and the checks in code that it must pass."""

import re
from typing import Any, cast, get_args

from pydantic import BaseModel, ConfigDict, Field

from core.llm.tokens import clip
from core.memory import wording
from core.settings.redaction import without_passwords
from core.store.memories import SHORT_LIVED, Category, Memory
from core.store.stated_places import PLACE_KEYS
from core.text.escaping import MASK
from core.text.words import terms, words

MIN_CONFIDENCE = 0.8
CATEGORIES = get_args(Category)
_IMPORTANCE = {"identity": 0.8, "preference": 0.6, "event": 0.5} | dict.fromkeys(SHORT_LIVED, 0.4)
_MAX_VALUE_CHARACTERS = 200
_MAX_ADDED_TERMS = 3
_SAME_KEY = dict.fromkeys((*PLACE_KEYS, "home"), "location") | dict.fromkeys(
    ("occupation", "profession", "job_title"), "job"
)
_SECRET_KEY = re.compile(r"pass(?:word|phrase|code)|(?:^|_)(?:pin|token)$|(?:api|secret)_key")
_CLAUSE_END = re.compile(r"[,;]| (?:but|and|so|because) ")


def _ask_for_every_field(schema: dict[str, Any]) -> None:
    """A model leaves out what a schema calls optional, and such a fact would be rejected."""
    schema["required"] = list(schema["properties"])
    for field in schema["properties"].values():
        del field["default"]


class Proposal(BaseModel):
    # Parsing requires and narrows nothing, so that one bad fact does not void the others.
    model_config = ConfigDict(coerce_numbers_to_str=True, json_schema_extra=_ask_for_every_field)

    message: int = 0
    kind: str = Field(default="", json_schema_extra={"enum": list(CATEGORIES)})
    key: str = ""
    value: str = ""
    sentence: str = ""
    topic: str = ""
    only_one: bool = False
    confidence: float = 0


class Facts(BaseModel):
    facts: list[Proposal] = []


def as_fact(proposal: Proposal, source: Memory) -> Memory | None:
    """The fact, if it passes every gate and its message backs it."""
    key, value = _key(proposal.key), " ".join(proposal.value.split())
    said = next((s for s in wording.statements(source.text) if wording.is_backed(value, s)), "")
    if not (
        MIN_CONFIDENCE <= proposal.confidence <= 1
        and proposal.kind in CATEGORIES
        and key
        and not _SECRET_KEY.search(key)
        and said
        and MASK not in value
        and len(value) <= _MAX_VALUE_CHARACTERS
    ):
        return None
    clause = next((c for c in _CLAUSE_END.split(said) if wording.is_backed(value, c)), said)
    text = _sentence(proposal.sentence, value, source) or clip(said, 80)
    drops_a_denial = wording.is_negated(clause) and not wording.is_negated(text)
    if drops_a_denial or wording.is_speculative(clause) or wording.is_speculative(said[:20]):
        return None
    return Memory(
        **source.model_dump(include={"owner", "audience", "shared", "at", "place_name", "pinned"}),
        kind="fact",
        text=text,
        category=cast(Category, proposal.kind),
        key=key,
        value=value,
        tags=words(proposal.topic)[:1],
        importance=_IMPORTANCE[proposal.kind],
        confidence=proposal.confidence,
        awaits_consolidation=True,
    )


def from_small_model(proposal: Proposal, source: Memory) -> Proposal:
    """It finds a fact in every message, and its confidence is all 0 or all 1, so code judges.

    Nor can it tell a wish of the moment from a preference, which would go into every prompt.
    And it files a dog's name under `name`, so its keys replace nothing.
    """
    said = (s for s in wording.statements(source.text) if wording.is_backed(proposal.value, s))
    confidence = MIN_CONFIDENCE if any(map(wording.tells_of_self, said)) else 0
    kind = "identity" if proposal.kind == "preference" else proposal.kind
    return proposal.model_copy(update={"confidence": confidence, "kind": kind, "only_one": False})


def _key(proposed: str) -> str:
    key = "_".join(words(proposed)[:5]).removeprefix("user_").removeprefix("my_")[:60]
    return _SAME_KEY.get(key, key)


def _sentence(proposed: str, value: str, source: Memory) -> str:
    """The model may reword, but not add a name, a number or much else."""
    text = without_passwords(" ".join(proposed.split()))
    added = set(terms(text)) - set(terms(source.text))
    is_faithful = len(added) <= _MAX_ADDED_TERMS and not added & wording.names(text)
    return clip(text, 80) if is_faithful and wording.is_backed(value, text) else ""
