"""Telling when a model says that it does not know, or that its sources don't say."""

import re

_NOT = r"(?:n['’]?t|['’]t| ?not)"
_SOURCES = r"(?:documents?|documentation|docs|sources?|passages?|handbook|context|results|text)"
_GAP = re.compile(
    rf"\b(?:I|we) (?:could|can|did|do){_NOT} (?:find|know|see)\b(?! why)"
    rf"|\bI (?:did|do){_NOT} have\b|(?:\bunable|{_NOT} able) to (?:find|see)\b"
    rf"|^\W*(?:sorry\W+)?(?:could|can|did){_NOT} find\b"
    # "The warranty does not cover water" is an answer.
    rf"|\b{_SOURCES} (?:(?:provided|given|here) )?(?:do|does|did){_NOT} "
    rf"(?:say|mention|cover|contain|specify)\b|\bdoes{_NOT} mention\b"
    r"|\b(?:there(?: is|['’]s)|I (?:have|found|see)|contains?|makes?) no (?:information|mention)\b"
    r"|\b(?:no (?:lo )?(?:sé|encontré|he encontrado)|não (?:sei|encontrei)|non (?:lo so|ho trovato)"
    r"|je ne (?:sais|trouve) pas|je n['’]ai pas trouvé|ich weiß (?:es |leider )*nicht"
    r"|weiß ich (?:leider )?nicht|ik weet het niet|nie wiem|bilmiyorum|не (?:знаю|наш[её]л))\b"
    r"|[わ分]かりません|見つかりません|不知道|没有找到|모르겠",
    re.IGNORECASE,
)


def admits_gap(text: str) -> bool:
    return bool(_GAP.search(text))
