"""The built-in tools that every install has."""

from core.plugin.feature import Feature
from core.tools.calculator import calculator
from core.tools.date_time import date_time
from core.tools.deps import ToolDeps
from core.tools.dictionary import dictionary
from core.tools.location import location
from core.tools.translate import translate
from core.tools.unit_converter import unit_converter
from core.tools.weather import weather
from core.tools.web_reader import web_reader
from core.tools.web_search import web_search
from core.tools.wikipedia import wikipedia


def feature(deps: ToolDeps) -> Feature:
    return Feature(
        tools=[
            calculator,
            unit_converter,
            date_time,
            weather(deps),
            location(deps),
            web_search,
            web_reader,
            wikipedia,
            dictionary,
            translate,
        ]
    )
