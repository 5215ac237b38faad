"""Taking a command's words apart."""


def first_word(words: str) -> tuple[str, str]:
    """The first word in lower case, and the rest as it was typed. Either may be empty."""
    first, rest, *_ = [*words.split(maxsplit=1), "", ""]
    return first.lower(), rest.rstrip()
