"""Documents as a part of the assistant: commands, tools, the daily sync and erasers."""

from datetime import timedelta
from typing import Any

from core.features import Command, Feature, JobKind
from core.knowledge import corrections
from core.knowledge.commands import docs
from core.knowledge.library import Library
from core.knowledge.tools import document_tools
from core.store import documents
from core.work.job import Job


async def sync_documents(job: Job) -> dict[str, Any]:
    return {"summary": (await Library(job.services).sync()).summary()}


FEATURE = Feature(
    commands=[
        Command(
            "docs",
            "Add an attached document, or list, search or remove documents",
            docs,
            argument="add | list | search WORDS | remove NAME",
            takes_attachment=True,
        ),
        Command(
            "correct",
            "Replace one of my answers, and have me cite the correction from now on",
            corrections.correct_command,
            argument="REFERENCE the right answer",
            admin=True,
        ),
    ],
    jobs=[
        JobKind("sync_documents", sync_documents, every=timedelta(days=1)),
        JobKind("correct", corrections.correct_job, background=False),
    ],
    tools=document_tools,
    erasers={"document": documents.erase, "question": corrections.erase_questions},
)
