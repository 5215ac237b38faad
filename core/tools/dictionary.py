"""Definitions from Free Dictionary, and from Wiktionary when that fails or lacks the word."""

from urllib.parse import quote

from pydantic import BaseModel, Field

from core.plugin.tool import tool
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.settings.tools import ToolSettings
from core.tools.web_service import NotFound, WebService, plain_text
from core.types.events import Evidence
from core.web.fetch import FetchError

_MAX_CHARACTERS = 80
_MAX_MEANINGS = 4
_SENSES_EACH = 3


class _Sense(BaseModel):
    definition: str = ""
    example: str | None = None
    examples: list[str] = []


class _Meaning(BaseModel):
    part_of_speech: str = Field(default="", validation_alias="partOfSpeech")
    language: str = "English"
    definitions: list[_Sense] = []
    synonyms: list[str] = []
    antonyms: list[str] = []


class _Entry(BaseModel):
    phonetic: str | None = None
    meanings: list[_Meaning] = []


@tool(group="web", status="Looking it up", timeout_seconds=30)
async def dictionary(ctx: ToolContext, word: str) -> ToolOutput:
    """Define an English word or phrase, with its pronunciation and synonyms."""
    word = word.strip(" \n\"'“”‘’?!.,*`")
    if not word:
        raise ToolError("Give one word or a short phrase.")
    check_length("word or phrase", word, _MAX_CHARACTERS)
    failures = []
    for look_up in (_free_dictionary, _wiktionary):
        try:
            if found := await look_up(ctx.settings.tools, word):
                return ToolOutput(found.text, [found])
        except FetchError as error:
            failures.append(error)
    outages = [str(error) for error in failures if not isinstance(error, NotFound)]
    if len(outages) == 2:
        raise ToolError(" ".join(outages))
    raise ToolError(" ".join(["No definition was found. Check the spelling.", *outages]))


async def _free_dictionary(settings: ToolSettings, word: str) -> Evidence | None:
    service = WebService("Free Dictionary", settings.dictionary_url, settings)
    path = f"/api/v2/entries/en/{quote(word.lower(), safe='')}"
    entries = await service.get(path, list[_Entry])
    sound = next((entry.phonetic for entry in entries if entry.phonetic), "")
    meanings = [meaning for entry in entries for meaning in entry.meanings]
    return _definition(f"{word} {sound}".strip(), meanings, service.name, service.base_url + path)


async def _wiktionary(settings: ToolSettings, word: str) -> Evidence | None:
    service = WebService("Wiktionary", settings.wiktionary_url, settings)
    # Its titles keep their case: "polish" and "Polish" are two pages.
    for spelling in dict.fromkeys((word.lower(), word)):
        slug = quote(spelling.replace(" ", "_"), safe="")
        try:
            path = f"/api/rest_v1/page/definition/{slug}"
            by_language = await service.get(path, dict[str, list[_Meaning]])
        except NotFound:
            continue
        meanings = by_language.get("en") or next(iter(by_language.values()), [])
        return _definition(spelling, meanings, service.name, f"{service.base_url}/wiki/{slug}")
    return None


def _definition(heading: str, meanings: list[_Meaning], name: str, url: str) -> Evidence | None:
    lines = list(filter(None, map(_meaning_line, meanings)))[:_MAX_MEANINGS]
    text = "\n".join([heading, *lines])
    return Evidence(kind="web", text=text, title=name, source=url) if lines else None


def _meaning_line(meaning: _Meaning) -> str:
    senses = [sense for sense in meaning.definitions if plain_text(sense.definition)][:_SENSES_EACH]
    if not senses:
        return ""
    language = "" if meaning.language == "English" else f"{meaning.language} "
    parts = [f"{language}{meaning.part_of_speech.lower()}:"]
    parts += [
        f"({number}) {plain_text(sense.definition)}" for number, sense in enumerate(senses, 1)
    ]
    if example := senses[0].example or next(iter(senses[0].examples), ""):
        parts.insert(2, f'Example: "{plain_text(example)}"')
    for label, words in (("Synonyms", meaning.synonyms), ("Antonyms", meaning.antonyms)):
        if words:
            parts.append(f"{label}: {', '.join(words[:5])}.")
    return " ".join(parts)
