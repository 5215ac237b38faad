"""The `research` command."""

from core.features import Command, Feature

FEATURE = Feature(
    commands=[
        Command(
            "research",
            "Research a topic, and get a report with its sources.",
            argument="topic",
            public=True,
            takes_attachment=True,
            mode="research",
        )
    ]
)
