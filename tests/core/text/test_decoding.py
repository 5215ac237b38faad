import unicodedata

import pytest

from core.base.errors import CorvidError
from core.text.decoding import decode_text

TEXT = "Café rules\n返金は30日以内です。\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_unicode_reads_the_same_however_it_was_saved(encoding, newline):
    assert decode_text(TEXT.replace("\n", newline).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Zoë’s café costs €5 – “cheap”."),
        ("cp1252", "Größere Änderungen müssen genehmigt werden."),
        ("cp1252", "A devolução não é possível após 30 dias."),
        ("mac_roman", "Le remboursement est accordé après réception du colis à l’entrepôt."),
        ("cp1250", "Zwrot pieniędzy następuje w ciągu trzydziestu dni od złożenia wniosku."),
        ("cp1251", "Возврат денег возможен в течение тридцати дней после покупки товара."),
        ("cp932", "返金は購入から三十日以内であれば、いつでも受け付けています。"),
        ("gb18030", "我们的退款政策是在购买之后的三十天以内可以申请全额退款。"),
        ("cp949", "환불은 구매일로부터 삼십 일 이내에 신청하실 수 있습니다."),
    ],
)
def test_legacy_encodings_are_recognised(encoding, text):
    assert decode_text(text.encode(encoding)) == text


def test_a_declared_charset_is_used_unless_the_bytes_are_utf8():
    assert decode_text("Да".encode("koi8-r"), "koi8-r") == "Да"
    assert decode_text("Да".encode(), "koi8-r") == "Да"
    assert decode_text("né".encode("cp1252"), "no-such-charset") == "né"


@pytest.mark.parametrize("declared", ["utf-8", "ISO-8859-1", "us-ascii", "utf-16"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_servers_default_charset_does_not_garble_a_file(encoding, declared):
    text = "Le “café” coûte 5 €, et c’est très bien."
    assert decode_text(text.encode(encoding), declared) == text


def test_one_broken_byte_does_not_garble_the_rest():
    assert decode_text(TEXT.encode() + b"\xe8").startswith(TEXT)


def test_a_long_text_is_tidied_like_a_short_one():
    assert decode_text("e\u0301 \r\r\n\r".encode() * 100_000) == "é \n\n" * 100_000


def test_accents_are_composed():
    assert decode_text(unicodedata.normalize("NFD", "café").encode()) == "café"


def test_binary_data_is_refused():
    with pytest.raises(CorvidError, match="binary"):
        decode_text(bytes(range(256)) * 8)
