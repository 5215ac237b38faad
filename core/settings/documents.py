"""Settings for team documents, and for a go-to-rag server."""

from pydantic import Field

from core.settings.section import Section


class DocumentSettings(Section):
    """The documents that `docs add` takes in."""

    max_pages: int = Field(default=500, ge=1, description="The most pages read from one site.")


class RagSettings(Section):
    """A go-to-rag server. It needs the `rag` extra."""

    endpoint: str | None = Field(
        default=None,
        description="The server's `host:port`. Adds the tools `ask_rag` and `retrieve_chunks`.",
    )
