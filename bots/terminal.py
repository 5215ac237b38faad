"""Turns in a terminal: the draft streams, and approvals are asked for at the prompt."""

import asyncio
import re
import tempfile
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

from rich.console import Console, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from bots.stdin import read_line
from core.agent.approval import describe_call
from core.app.assistant import Assistant
from core.delivery.presenter import plan_text
from core.types import events
from core.types.events import Answer
from core.types.messages import Message
from core.types.outlet import File
from core.types.turn import TurnOptions

# A model or a web page must not be able to send the terminal escape sequences.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FILES_FOLDER = "corvid-files"


class Terminal:
    """Answers go to `out`. Progress and questions go to `status`, so `out` can be piped."""

    def __init__(self, assistant: Assistant, user: str, out: Console, status: Console) -> None:
        self._assistant = assistant
        self._user = user
        self._out = out
        self._status = status

    async def ask(
        self, text: str, options: TurnOptions | None = None, logs_progress: bool = False
    ) -> Answer:
        """With `logs_progress`, each tool call leaves a line, which a CI log keeps too."""
        draft = ""
        waiting = Spinner("dots", "Thinking")
        with Live(waiting, console=self._status, transient=True, redirect_stdout=False) as live:
            async for event in self._assistant.respond(Message.direct(text, self._user), options):
                match event:
                    case events.TextDelta():
                        draft = event.text if event.restart else draft + event.text
                        live.update(Text(_plain(draft)))
                    case events.ToolStarted():
                        live.update(Spinner("dots", Text(event.status or _plain(event.name))))
                    case events.ToolFinished() if logs_progress and not event.cached:
                        self._status.print(_plain(_call_line(event)), style="dim")
                    case events.Planned():
                        live.update(Text(_plain(plan_text(event))))
                    case events.ApprovalAsked():
                        live.stop()
                        await self._ask_approval(event)
                        live.start()
                    case events.Done():
                        answer = event.answer
        for file, listed in await self._assistant.services.delivery.take_files(answer):
            listed.path = str(await asyncio.to_thread(_save, file))
        return answer

    def show(self, answer: Answer) -> None:
        for notice in answer.notices:
            self.show_text(notice)
        self.show_text(answer.report or answer.response)
        for file in answer.files:
            self._status.print(f"Saved {file.path}", markup=False, soft_wrap=True)
        if detail := (answer.error or "").partition("\n")[2]:
            self._status.print(_plain(detail), style="dim")
        elif answer.note:
            self._status.print(_plain(answer.note), style="dim")

    def show_text(self, markdown: str) -> None:
        text = _plain(markdown)
        shown: RenderableType = Markdown(_with_hard_breaks(text)) if self._out.is_terminal else text
        self._out.print(shown, soft_wrap=not self._out.is_terminal)

    async def read(self, prompt: str) -> str | None:
        """The next line, or None at the end of input."""
        loop = asyncio.get_running_loop()
        lines: asyncio.Queue[str | None] = asyncio.Queue()

        def wait_for_line() -> None:
            typed = None
            try:
                typed = read_line(prompt)
            finally:  # a read that fails ends the input, or the caller would wait for ever
                with suppress(RuntimeError):  # the program is ending
                    loop.call_soon_threadsafe(lines.put_nowait, typed)

        # A daemon, since an executor's thread would hold up the exit until Enter is pressed.
        threading.Thread(target=wait_for_line, daemon=True).start()
        return await lines.get()

    async def _ask_approval(self, request: events.ApprovalAsked) -> None:
        self._status.print(_plain(describe_call(request.name, request.arguments)))
        self._status.print("Approve? [y/N]")
        approved = (await self.read("> ") or "").strip().lower() in ("y", "yes")
        action = "approve" if approved else "deny"
        await self._assistant.press(action, request.call_key, Message.direct("", self._user))


def _save(file: File) -> Path:
    """In a folder of their own, where no name that a model chose is a program's settings."""
    try:
        return _save_in(Path(_FILES_FOLDER).absolute(), file)
    except OSError:  # such as a current folder that is read-only
        return _save_in(Path(tempfile.mkdtemp(prefix=f"{_FILES_FOLDER}-")), file)


def _save_in(folder: Path, file: File) -> Path:
    folder.mkdir(exist_ok=True)
    path = wanted = folder / file.name
    for number in count(2):
        with suppress(FileExistsError), path.open("xb") as new:
            new.write(file.data)
            break
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path


def _call_line(call: events.ToolFinished) -> str:
    subject = str(next(iter(call.arguments.values()), "")).partition("\n")[0][:60]
    outcome = (call.output if call.ok else f"failed: {call.error}").partition("\n")[0][:60]
    return f"{call.name} {subject} → {outcome}"


def _plain(text: str) -> str:
    return _CONTROLS.sub("", text)


def _with_hard_breaks(markdown: str) -> str:
    """In chat, one line break is a line break."""
    return markdown.replace("\n", "  \n")
