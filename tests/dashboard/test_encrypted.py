import pytest

from tests.insight import add_turn


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_every_page_reads_an_encrypted_database(tab, make_services, monkeypatch):
    monkeypatch.setenv("CORVID_ENCRYPTION_KEY", "a long key")
    add_turn(make_services(encryption_key="a long key"))
    assert "Today's tokens" in await tab.run()
    assert "No turns yet" not in await tab.open("traces")
    for page in ("chat", "quality", "memory", "documents"):
        await tab.open(page)
        assert not tab.app.error
