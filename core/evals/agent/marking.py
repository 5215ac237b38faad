"""Whether a case passed."""

import json
import re
import unicodedata

from pydantic import BaseModel

from core.admin.cases.case import Case
from core.agent.conversation import without_citations
from core.app.case_runner import CaseRun
from core.llm.models import Models
from core.llm.tokens import clip
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.llm import ChatMessage, ModelUnavailable, Request


class Mark(BaseModel):
    reason: str
    correct: bool


def holds(text: str, wanted: str) -> bool:
    """Case, typography and thousands separators aside. "4" is not found in "42" or in "1.4"."""
    text, wanted = _plain(text), _plain(wanted)
    before = r"(?<!\d)(?<!\d\.)" if wanted[:1].isdigit() else r"(?<![a-z])" * wanted[:1].isalpha()
    after = r"(?!\d|\.\d*[1-9])" if re.search(r"(?<![\d.])\d+$", wanted) else ""
    return bool(re.search(before + re.escape(wanted) + after, text))


def tool_called(case: Case, done: CaseRun) -> bool | None:
    """None if the case expects no tool."""
    called = {call.name for call in done.calls}
    return all(map(called.intersection, case.expect_tools)) if case.expect_tools else None


def problems(case: Case, done: CaseRun) -> list[str]:
    if done.answer.error:
        return [done.answer.error.partition("\n")[0]]
    text = done.answer.report or done.answer.response
    called = list(dict.fromkeys(call.name for call in done.calls))
    forbidden = [name for name in called if {name, "*"}.intersection(case.forbid_tools)]
    return [
        *(f"did not call {_either(n)}" for n in case.expect_tools if set(n).isdisjoint(called)),
        *(f"called {name}" for name in forbidden),
        *_argument_problems(case, done),
        *(f"did not say {_either(w)}" for w in case.expect_text if not _holds_any(text, w)),
        *(f"said “{word}”" for word in case.forbid_text if holds(text, word)),
    ]


async def judge_objection(judge: Models, case: Case, done: CaseRun) -> str | None:
    """A judge that fails counts against the case, under its own name."""
    prompt = render(
        "judge_case",
        case=case,
        results=[as_data(clip(call.output or call.error or "", 300)) for call in done.calls[:6]],
        answer=as_data(clip(without_citations(done.answer.response), 1500)),
    )
    request = Request([ChatMessage(role="user", content=prompt)], "judge", temperature=0)
    try:
        mark, _ = await judge.structured(request, Mark)
    except ModelUnavailable as error:
        return f"not judged: {error}"
    return None if mark.correct else f"the judge: {mark.reason}"


def _argument_problems(case: Case, done: CaseRun) -> list[str]:
    found = []
    for tool, demands in case.expect_arguments.items():
        given = [json.dumps(c.arguments, ensure_ascii=False) for c in done.calls if c.name == tool]
        unmet = [w for w in demands if not _holds_any(" ".join(given), w)]
        found += [f"did not give {tool} {_either(wanted)}" for wanted in unmet if given]
    return found


def _holds_any(text: str, wanted: list[str]) -> bool:
    return any(holds(text, one) for one in wanted)


def _either(words: list[str]) -> str:
    return " or ".join(f"“{word}”" for word in words[:3]) + "…" * (len(words) > 3)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("\\", "")
    return " ".join(re.sub(r"(?<=\d),(?=\d{3}\b)|\*\*", "", text).split())
