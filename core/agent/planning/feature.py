"""The `research` command."""

from core.plugin.feature import Command, Feature


def feature() -> Feature:
    return Feature(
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
