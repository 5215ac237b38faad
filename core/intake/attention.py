"""Whether a message is meant for Corvid."""

import re

from sqlmodel import Session

from core.access import rules
from core.messages import Message
from core.settings import Settings
from core.settings.access import PlaceSettings
from core.store import controls

_QUESTION = re.compile(r"[?？؟]\W*$")
_ASIDE = "aside:"  # before the followed identity, once people have begun talking to each other


def could_be_meant(settings: Settings, message: Message) -> bool:
    """A first test that needs no database, since most of a server's messages are for others."""
    place = message.place
    if not rules.serves(settings.access, place):
        return False
    here = rules.settings_for(settings, place)
    return message.called or place.kind != "channel" or bool(here.always_answer)


def is_meant(session: Session, settings: Settings, message: Message) -> bool:
    place = message.place
    if place.kind == "dm":
        return True
    switches = controls.read(session, rules.control_subjects(place))
    if "paused" in switches or "quiet" in switches:
        return message.called and rules.is_admin(settings.access, message.sender)
    if message.called:
        return True
    here = rules.settings_for(settings, place)
    if here.help_desk and place.kind == "thread":
        return _help_desk_answers(session, settings, here, message, switches.get("following"))
    if here.always_answer:
        return not message.to_others
    return _is_follow_up(session, message, switches.get("following"))


def note_answering(session: Session, message: Message) -> None:
    """Follow the thread from now on, unless it was left to staff."""
    if message.read_in.kind == "thread":
        subject = rules.thread_subject(message.place)
        if controls.read(session, [subject]).get("following") != "":
            controls.put(session, subject, "following", message.sender.identity)


def _help_desk_answers(
    session: Session, settings: Settings, here: PlaceSettings, message: Message, author: str | None
) -> bool:
    sender = message.sender
    if message.solved:
        return False
    if message.opens_post or message.id == message.place.thread:
        return True
    if sender.identity == author:
        return not message.to_others
    if author and (here.staff_role in sender.roles or rules.is_admin(settings.access, sender)):
        controls.put(session, rules.thread_subject(message.place), "following", "")
    return False


def _is_follow_up(session: Session, message: Message, following: str | None) -> bool:
    """Whoever Corvid last answered has its ear, and so does a question put straight after.

    Once people talk to each other, only that person's questions do.
    """
    if following is None and message.replied_to and message.replied_to.is_own:
        return not message.to_others
    if not following:
        return False
    is_aside = following.startswith(_ASIDE)
    is_followed = following.removeprefix(_ASIDE) == message.sender.identity
    is_question = bool(_QUESTION.search(message.text))
    meant = (is_followed and is_question) if is_aside else (is_followed or is_question)
    if meant and not message.to_others:
        return True
    if not is_aside:
        controls.put(session, rules.thread_subject(message.place), "following", _ASIDE + following)
    return False
