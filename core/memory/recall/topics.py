"""Everyday topics on which a question and its answer seldom share a word.

An embedding finds "What are my hobbies?" no closer to "I keep bees" than to "I am a nurse".
"""

from collections.abc import Iterable

from core.text.words import terms

HOME_AND_JOB = 0b11  # the first two topics. A person has one of each, but many hobbies or pets.

# The words of a question on each topic, and the words of a statement that may answer it.
_TOPICS = (
    (
        "live city town country address home based hometown located location weather nearby",
        "live moved relocated based hometown address apartment settled",
    ),
    (
        "job work career occupation profession employer company role",
        "job work career employer employed hired promoted joined quit retired",
    ),
    (
        "hobby pastime interests fun enjoy leisure spare activities",
        "hobby pastime enjoy play keep collect passion fan practise practice weekends",
    ),
    (
        "eat food cook recipe dinner lunch breakfast meal snack dessert restaurant diet dietary "
        "allergy allergic",
        "allergic allergy vegetarian vegan pescatarian gluten lactose intolerant halal kosher "
        "coeliac celiac diabetic diabetes eat",
    ),
    (
        "pet animal",
        "pet dog puppy cat kitten rabbit hamster parrot turtle snake horse fish",
    ),
    (
        "family child kid sibling parent relatives married partner spouse",
        "son daughter kid child baby brother sister mother father mum mom dad wife husband "
        "partner girlfriend boyfriend married",
    ),
)


def _masks(vocabularies: Iterable[str]) -> dict[str, int]:
    masks: dict[str, int] = {}
    for number, vocabulary in enumerate(vocabularies):
        for term in terms(vocabulary):
            masks[term] = masks.get(term, 0) | 1 << number
    return masks


_ASKED = _masks(asked for asked, _ in _TOPICS)
_TOLD = _masks(told for _, told in _TOPICS)


def topics_asked(found: Iterable[str]) -> int:
    """One bit for each topic that a question with these terms is on."""
    return _union(_ASKED, found)


def topics_told(found: Iterable[str]) -> int:
    return _union(_TOLD, found)


def _union(masks: dict[str, int], found: Iterable[str]) -> int:
    topics = 0
    for term in masks.keys() & found:
        topics |= masks[term]
    return topics
