import os
import re

import pytest

TOOLS = {
    "list_files",
    "read_file",
    "write_file",
    "run_shell",
    "cargo",
    "system_info",
    "send_workspace_file",
}


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "project-next-door"
    folder.mkdir()
    (folder / "diary.txt").write_text("private words")
    return folder


async def test_the_workspace_is_off_by_default(services):
    assert not TOOLS & {tool.name for tool in services.tools.all()}


async def test_only_admins_can_use_it(workspace):
    member = workspace(admin=False)
    for name in TOOLS:
        assert "admins" in (await member(name)).error


async def test_writes_and_commands_need_approval(call):
    registry = call.services.tools
    asking = {name for name in TOOLS if registry.needs_approval(registry.get(name))}
    assert asking == {"write_file", "run_shell", "cargo"}


async def test_a_written_file_is_listed_and_read_back(call):
    assert (await call("list_files")).output == "The folder is empty."
    assert (await call("write_file", path="a/b/café.txt", content="crème\n")).ok
    assert (await call("read_file", path="/workspace/a/b/café.txt")).output == "crème\n"
    assert (await call("list_files")).output == "a/"
    listed = await call("list_files", recursive=True)
    assert listed.output.splitlines() == ["a/", "a/b/", "a/b/café.txt (7 bytes)"]


async def test_each_person_has_their_own_folder(workspace):
    call = workspace(folder=None)
    await call("write_file", path="plan.txt", content="picnic")
    call.user = "../ada"
    assert (await call("list_files")).output == "The folder is empty."
    call.user = "ada"
    assert (await call("read_file", path="plan.txt")).output == "picnic"


@pytest.mark.parametrize(
    "path",
    [
        "../project-next-door/diary.txt",
        "missing/../../project-next-door/diary.txt",
        "/workspace/../project-next-door/diary.txt",
        "{outside}/diary.txt",
        "file-link",
        "folder-link/diary.txt",
        "folder-link/new/new.txt",
        "dangling-link",
    ],
)
async def test_no_path_or_link_leaves_the_folder(call, project, outside, path):
    (project / "file-link").symlink_to(outside / "diary.txt")
    (project / "folder-link").symlink_to(outside)
    (project / "dangling-link").symlink_to(outside / "new.txt")
    path = path.format(outside=outside)
    for result in (
        await call("read_file", path=path),
        await call("write_file", path=path, content="changed"),
        await call("list_files", path=path),
        await call("cargo", action="check", path=path),
    ):
        assert "outside the workspace" in result.error
    assert [file.read_text() for file in outside.iterdir()] == ["private words"]
    assert "diary" not in (await call("list_files", recursive=True)).output


async def test_links_inside_the_folder_work(call, project):
    (project / "real.txt").write_text("here")
    (project / "alias").symlink_to("real.txt")
    assert (await call("read_file", path="alias")).output == "here"


async def test_replacing_a_file_keeps_its_mode_and_spares_its_hard_links(call, project, outside):
    (project / "run.sh").hardlink_to(outside / "diary.txt")
    (project / "run.sh").chmod(0o755)
    await call("write_file", path="run.sh", content="new")
    assert (project / "run.sh").stat().st_mode & 0o777 == 0o755
    assert (outside / "diary.txt").read_text() == "private words"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing.txt", "does not exist"),
        (".", "not a regular file"),
        ("pipe", "not a regular file"),
        ("loop", "symbolic links"),
        ("binary", "binary data"),
        ("huge", "over 8 MiB"),
        ("a\0b", "character"),
        pytest.param("a/" * 600, "at most", id="long"),
    ],
)
async def test_what_cannot_be_read_says_why(call, project, path, cause):
    os.mkfifo(project / "pipe")
    (project / "loop").symlink_to("loop")
    (project / "binary").write_bytes(bytes(range(256)) * 4)
    (project / "huge").touch()
    os.truncate(project / "huge", 9 * 2**20)
    assert cause in (await call("read_file", path=path)).error


async def test_a_failed_write_leaves_nothing_behind(call, project):
    (project / "folder").mkdir()
    assert "directory" in (await call("write_file", path="folder", content="x")).error
    assert [path.name for path in project.rglob("*")] == ["folder"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_files_read_alike_however_they_were_saved(call, project, encoding):
    (project / "menu.txt").write_bytes("café\r\ncrème\r\n".encode(encoding))
    assert (await call("read_file", path="menu.txt")).output == "café\ncrème\n"


async def test_the_pages_of_a_long_file_add_up_to_it(call, project):
    text = "".join(f"line {number}\n" for number in range(5000))
    (project / "long.txt").write_text(text)
    read, result = "", await call("read_file", path="long.txt")
    while result.truncated:
        page, start = re.fullmatch(r"(?s)(.*)\[Lines .*=(\d+)\.\]", result.output).groups()
        read += page
        result = await call("read_file", path="long.txt", start_line=start)
    assert read + result.output == text
    assert "ends at line 5000" in (await call("read_file", path="long.txt", start_line=5001)).error


async def test_a_long_listing_is_cut_and_says_so(call, project):
    for number in range(201):
        (project / str(number)).touch()
    result = await call("list_files")
    assert result.truncated
    assert "Only 200 entries" in result.output


async def test_system_info_adds_inxi_when_it_is_installed(call, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    plain = (await call("system_info")).output
    assert f"CPU: {os.cpu_count()} logical cores" in plain
    assert "inxi" not in plain
    (tmp_path / "inxi").write_text("#!/bin/sh\necho Graphics: none\n")
    (tmp_path / "inxi").chmod(0o755)
    assert (await call("system_info")).output.endswith("From inxi:\nGraphics: none")
