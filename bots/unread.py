"""What stands in a message's text for something that a person sees and Corvid does not."""

UNREAD_MESSAGE = "[a message that was deleted, or could not be read]"


def unread(kind: str, title: str | None = None) -> str:
    return f"[{kind}, not read: {title}]" if title else f"[{kind}, not read]"
