import json

from tests.sample_files import pdf


def test_documents_are_added_searched_listed_and_removed(corvid, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/handbook.pdf").write_bytes(pdf("Welcome.", "Refunds take quokka days."))
    (tmp_path / "docs/café.txt").write_bytes("Le café est gratuit.".encode("cp1252"))
    (tmp_path / "docs/scan.pdf").write_bytes(pdf(None))

    added = corvid("docs", "add", "docs", "--set", "hr", "--json")
    counts = json.loads(added.stdout)
    assert (added.returncode, counts["added"], counts["skipped"]) == (0, 2, 1)
    assert "scan.pdf: it has no text" in added.stderr

    found = corvid("docs", "search", "-", "--limit", 1, "--json", input="refunds\n\ncafe\n")
    refunds, blank, coffee = (json.loads(line)["results"] for line in found.stdout.splitlines())
    assert [(one["source"], one["page"]) for one in refunds] == [("handbook.pdf", 2)]
    assert (blank, coffee[0]["text"]) == ([], "Le café est gratuit.")

    assert corvid("docs", "remove", "docs/handbook.pdf").stdout == "Removed handbook.pdf.\n"
    listed = corvid("docs", "list").stdout
    assert "café.txt" in listed and "scan.pdf" in listed and "handbook" not in listed
    files = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert files and not any(b"quokka" in path.read_bytes() for path in files)


def test_add_fails_when_nothing_could_be_added(corvid):
    result = corvid("docs", "add", "missing.pdf")
    assert result.returncode == 1
    assert result.stderr == "Can't read missing.pdf: there is no such file or folder.\n"
