"""Whether a message is meant for Corvid."""

import re

from sqlmodel import Session

from core.access import rules
from core.settings import Settings
from core.store import controls, people
from core.text.small_talk import is_courtesy
from core.types.messages import Message, Place, Sender

_QUESTION = re.compile(r"[?？؟]\W*$")
_ORDER = re.compile(r"[!/]|correct:|summarize", re.IGNORECASE)
_ASIDE = "aside:"  # before the followed identity, once people have begun talking to each other


def could_be_meant(settings: Settings, message: Message) -> bool:
    """A first test that needs no database, since most of a server's messages are for others."""
    place = message.place
    if not rules.serves(settings.access, place):
        return False
    here = rules.settings_for(settings, place)
    return message.called or place.kind != "channel" or bool(here.always_answer)


def is_meant(session: Session, settings: Settings, message: Message) -> bool:
    if message.place.kind == "dm":
        return True
    # A refusal in the channel would let a blocked person go on making Corvid post.
    return _is_addressed(session, settings, message) and (
        message.address.private or not _is_blocked(session, settings, message.sender)
    )


def note_answering(session: Session, settings: Settings, message: Message) -> None:
    """Follow the sender in this thread from now on. A help desk follows only a post's author."""
    place = message.read_in
    if place.kind == "thread" and (
        _opens_post(message) or not rules.settings_for(settings, place).help_desk
    ):
        controls.put(session, place.key, "following", message.sender.identity)


def stop_following(session: Session, place: Place) -> None:
    controls.put(session, place.key, "following", "")


def _is_blocked(session: Session, settings: Settings, sender: Sender) -> bool:
    linked = [identity.id for identity in people.linked_identities(session, sender.identity)]
    switches = controls.read(session, [sender.identity, *linked])
    return "blocked" in switches and not rules.is_admin(settings.access, sender)


def _is_addressed(session: Session, settings: Settings, message: Message) -> bool:
    place = message.place
    switches = controls.read(session, rules.control_subjects(place))
    if "paused" in switches or ("quiet" in switches and not message.address.private):
        return message.called and rules.is_admin(settings.access, message.sender)
    here = rules.settings_for(settings, place)
    if here.help_desk and message.read_in.kind == "thread":
        return _help_desk_answers(session, settings, message, switches.get("following"))
    if message.called:
        return True
    if here.always_answer:
        return not message.to_others
    return _is_follow_up(session, message, switches.get("following"))


def _opens_post(message: Message) -> bool:
    return message.opens_post or message.id == message.place.thread


def _help_desk_answers(
    session: Session, settings: Settings, message: Message, author: str | None
) -> bool:
    sender = message.sender
    if _opens_post(message):
        return message.called or not message.solved
    if sender.identity == author:
        is_for_others = message.solved or message.to_others or is_courtesy(message.text)
        return message.called or not is_for_others
    if author and rules.is_staff(settings, sender, message.place):
        stop_following(session, message.place)
    return message.called and not _comments_on_answer(settings, message)


def _comments_on_answer(settings: Settings, message: Message) -> bool:
    """Staff reply to Corvid's answer to add to it, for the post's author."""
    is_reply = message.replied_to and message.replied_to.is_own and message.replied_to.text
    asks = _QUESTION.search(message.text) or _ORDER.match(message.text)
    return bool(is_reply and not asks) and rules.is_staff(settings, message.sender, message.place)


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
        controls.put(session, message.place.key, "following", _ASIDE + following)
    return False
