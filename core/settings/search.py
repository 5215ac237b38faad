"""Settings for the embedding model."""

from pydantic import Field, SecretStr

from core.settings.section import Section, ServerUrl

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class EmbeddingSettings(Section):
    """The model that turns text into vectors, for recall, documents and routing."""

    model: str = Field(
        DEFAULT_MODEL,
        description="A fastembed model, or with `base_url` a model of that server. For languages "
        f"other than English: `{MULTILINGUAL_MODEL}`. After a change, run `corvid reindex`.",
    )
    base_url: ServerUrl | None = Field(
        None, description="An OpenAI-compatible server to embed with, such as `http://host/v1`."
    )
    api_key: SecretStr | None = Field(None, description="The key for `base_url`.")
