"""What the settings say about a person or a place."""

from collections.abc import Collection

from core.settings import Settings
from core.settings.access import AccessSettings, PlaceSettings
from core.types.messages import CHAT_PLATFORMS, Place, Sender

_UNSET = PlaceSettings()


def is_named(sender: Sender, names: Collection[str]) -> bool:
    # Anyone can pick a name on the API, so there a bare id must not match.
    return sender.identity in names or (
        sender.platform in CHAT_PLATFORMS and sender.user_id in names
    )


def has_admin_role(access: AccessSettings, sender: Sender) -> bool:
    return not set(sender.roles).isdisjoint(access.admin_roles)


def is_admin(access: AccessSettings, sender: Sender) -> bool:
    """Whoever is at the host's terminal can read the settings anyway."""
    at_host = sender.platform == "terminal"
    return at_host or is_named(sender, access.admins) or has_admin_role(access, sender)


def is_granted(access: AccessSettings, sender: Sender, place: Place) -> bool:
    """A person's grant does not cover the outsiders who read a shared channel."""
    if place.kind != "dm" and not place.ids.isdisjoint(access.grants):
        return True
    return is_named(sender, access.grants) and (place.kind == "dm" or place.visibility != "shared")


def is_staff(settings: Settings, sender: Sender, place: Place) -> bool:
    staff_role = settings_for(settings, place).staff_role
    return staff_role in sender.roles or is_admin(settings.access, sender)


def serves(access: AccessSettings, place: Place) -> bool:
    if place.platform not in CHAT_PLATFORMS or place.kind == "dm":
        return True
    in_server = not access.servers or place.space in access.servers
    return in_server and (not access.channels or not place.ids.isdisjoint(access.channels))


def refusal(access: AccessSettings, sender: Sender) -> str | None:
    """Why Corvid does not answer this person, if it does not."""
    if sender.platform not in CHAT_PLATFORMS or is_admin(access, sender):
        return None
    if is_named(sender, access.people):
        return None
    if sender.standing == "guest" and not access.allow_guests:
        return "I only answer full members of this workspace. An admin can let guests in."
    if sender.standing == "outsider" and not access.allow_outsiders:
        return "I only answer members of my own workspace. An admin can let others in."
    outside = access.servers and sender.space not in access.servers
    unlisted = (access.people or access.roles) and set(sender.roles).isdisjoint(access.roles)
    if outside or unlisted:
        return "You are not among the people I answer here. An admin can add you."
    return None


def subjects(place: Place) -> list[str]:
    """The ids that a rule about this place can be attached to, widest first."""
    return [part for part in (place.space, place.parent, place.channel, place.thread) if part]


def section_of(settings: Settings, subject: str) -> PlaceSettings:
    # Names in the environment arrive in lower case.
    named = (one for name, one in settings.places.items() if name.lower() == subject.lower())
    return next(named, _UNSET)


def settings_for(settings: Settings, place: Place) -> PlaceSettings:
    merged = {}
    for subject in subjects(place) if settings.places else ():
        merged.update(section_of(settings, subject).model_dump(exclude_none=True))
    return PlaceSettings(**merged)


def control_subjects(place: Place) -> list[str]:
    """`subjects`, as the controls table names them."""
    named = [f"{place.platform}:{subject}" for subject in subjects(place)]
    return [*named[:-1], place.key] if place.thread else named
