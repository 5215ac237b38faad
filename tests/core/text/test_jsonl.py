import pytest
from pydantic import BaseModel

from core.base.errors import CorvidError
from core.text.jsonl import read_jsonl


class Row(BaseModel):
    text: str


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (file := tmp_path / "rows").write_bytes('{"text": "café"}\r\n\r\n{"text": ""}'.encode(encoding))
    assert read_jsonl(file, Row) == [Row(text="café"), Row(text="")]


def test_a_legacy_encoding_is_not_garbled(tmp_path):
    text = "Возврат денег возможен в течение тридцати дней после покупки товара."
    (file := tmp_path / "rows").write_bytes(f'{{"text": "{text}"}}'.encode("cp1251"))
    assert read_jsonl(file, Row) == [Row(text=text)]


@pytest.mark.parametrize(
    ("saved", "named"),
    [('\n[\n{"text": "a"}\n]', "is a JSON array"), ('{"text": "a"}\n{}', "line 2: text")],
)
def test_what_is_wrong_is_named(tmp_path, saved, named):
    (file := tmp_path / "rows").write_text(saved)
    with pytest.raises(CorvidError, match=named):
        read_jsonl(file, Row)
