"""Language codes, from the names that people use."""

import re

from core.plugin.tool_context import ToolError
from core.plugin.tool_limits import check_length
from core.text.words import fold

_MAX_CHARACTERS = 100
_NAMES = (
    "af afrikaans,am amharic,ar arabic,az azerbaijani,be belarusian,bg bulgarian,bn bengali bangla,"
    "bs bosnian,ca catalan,cs czech,cy welsh,da danish dansk,de german deutsch,el greek,"
    "en english,eo esperanto,es spanish espanol castilian,et estonian,eu basque,fa persian farsi,"
    "fi finnish suomi,fr french francais,ga irish,gl galician,gu gujarati,ha hausa,he hebrew,"
    "hi hindi,hr croatian,ht haitian,hu hungarian,hy armenian,id indonesian,is icelandic,"
    "it italian italiano,ja japanese jp 日本語,ka georgian,kk kazakh,km khmer,kn kannada,"
    "ko korean 한국어,ku kurdish,la latin,lo lao,lt lithuanian,lv latvian,mi maori,mk macedonian,"
    "ml malayalam,mn mongolian,mr marathi,ms malay,mt maltese,my burmese,ne nepali,"
    "nl dutch flemish nederlands,no norwegian norsk,pa punjabi,pl polish polski,ps pashto,"
    "pt portuguese portugues,pt-BR brazilian,ro romanian,ru russian русскии,si sinhala,sk slovak,"
    "sl slovenian slovene,so somali,sq albanian,sr serbian,sv swedish svenska,sw swahili,ta tamil,"
    "te telugu,th thai,tl tagalog filipino,tr turkish turkce,uk ukrainian,ur urdu,uz uzbek,"
    "vi vietnamese,yi yiddish,yo yoruba,zh-CN chinese mandarin zh cn 中文,"
    "zh-TW traditional taiwanese,zu zulu"
)
_CODES = {fold(name): row.split()[0] for row in _NAMES.split(",") for name in row.split()}


def language_code(language: str) -> str:
    """The code for "French", "fr", "pt_br" or "Chinese (traditional)"."""
    check_length("language", language, _MAX_CHARACTERS)
    name = fold(language.strip()).replace("_", "-")
    if name in _CODES:
        return _CODES[name]
    if code := re.fullmatch(r"([a-z]{2,3})(?:-([a-z]{2}))?", name):
        return f"{code[1]}-{code[2].upper()}" if code[2] else code[1]
    named = {_CODES[word] for word in re.findall(r"\w{4,}", name) if word in _CODES}
    if not named:
        raise ToolError(f"Unknown language {language[:40]!r}. Give its ISO code, such as fr.")
    # The variant outranks the language that it belongs to.
    return max(named, key=lambda code: (len(code), code))
