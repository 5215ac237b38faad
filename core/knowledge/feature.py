"""Documents as a part of the assistant: commands, tools, the daily sync and erasers."""

from datetime import timedelta
from functools import partial
from typing import Any

from core.knowledge import corrections, scans, site_requests
from core.knowledge.commands import docs
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.library import Library
from core.knowledge.tools import document_tools
from core.plugin.feature import Command, Feature
from core.store import documents
from core.store.scans import erase as erase_scans
from core.work.job import Job, JobKind


async def sync_documents(deps: KnowledgeDeps, job: Job) -> dict[str, Any]:
    return {"summary": (await Library(deps).sync()).summary()}


def feature(deps: KnowledgeDeps) -> Feature:
    return Feature(
        commands=[
            Command(
                "docs",
                "Add an attached document, or list, search or remove documents",
                partial(docs, deps),
                argument="add [URL] | list | search WORDS | remove NAME",
                takes_attachment=True,
            ),
            Command(
                "correct",
                "Replace one of my answers, and have me cite the correction from now on",
                partial(corrections.correct_command, deps),
                argument="REFERENCE the right answer",
                admin=True,
            ),
        ],
        jobs=[
            JobKind("sync_documents", partial(sync_documents, deps), every=timedelta(days=1)),
            JobKind(
                scans.JOB, partial(scans.read_scan, deps), give_up=partial(scans.give_up, deps)
            ),
            JobKind(site_requests.JOB, partial(site_requests.add_site, deps)),
            JobKind("correct", partial(corrections.correct_job, deps), background=False),
        ],
        tools=document_tools(deps),
        erasers={
            "document": documents.erase,
            "question": corrections.erase_questions,
            "scan": erase_scans,
        },
    )
