import shutil

import pytest

pytestmark = pytest.mark.skipif(
    not (shutil.which("bwrap") and shutil.which("cargo")), reason="needs bubblewrap and Rust"
)

TESTS = """
#[test] fn adds() { assert_eq!(1 + 1, 2); }
#[test] fn subtracts() { assert_eq!(3 - 1, 1); }
"""


@pytest.fixture
def call(workspace):
    return workspace(timeout_seconds=120)


@pytest.fixture
def crate(project):
    def write(source):
        (project / "my app" / "src").mkdir(parents=True)
        manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
        (project / "my app" / "Cargo.toml").write_text(manifest)
        (project / "my app" / "src" / "main.rs").write_text(source)
        return "my app"

    return write


async def test_an_error_comes_with_its_place_and_code(call, crate):
    path = crate('fn main() {\n    let n: u8 = "one";\n}\n')
    assert (await call("cargo", action="check", path=path)).output.splitlines()[:5] == [
        "cargo check failed.",
        "Compiler errors: 1, warnings: 0.",
        "src/main.rs:2:17: error[E0308]: mismatched types",
        '  | let n: u8 = "one";',
        "  expected `u8`, found `&str`",
    ]


async def test_a_build_reports_warnings_and_leaves_a_program(call, crate, project):
    path = crate("fn main() { let unused = 1; }")
    output = (await call("cargo", action="build", path=path)).output
    assert output.startswith("cargo build succeeded.\nCompiler errors: 0, warnings: 1.")
    assert "`_unused`" in output
    assert (project / path / "target" / "debug" / "app").is_file()


async def test_tests_are_counted_and_can_be_chosen(call, crate):
    path = crate("fn main() {}" + TESTS)
    output = (await call("cargo", action="test", path=path)).output
    assert output.startswith("cargo test failed.\nTests passed: 1, failed: 1.")
    assert "src/main.rs:3" in output
    chosen = await call("cargo", action="test", path=path, test_name="adds")
    assert chosen.output == "cargo test succeeded.\nTests passed: 1, failed: 0."


async def test_read_only_mode_builds_elsewhere(workspace, crate, project):
    path = crate("fn main() {}")
    lock = 'version = 3\n\n[[package]]\nname = "app"\nversion = "0.1.0"\n'
    (project / path / "Cargo.lock").write_text(lock)
    call = workspace(read_only=True, timeout_seconds=120)
    assert (await call("cargo", action="check", path=path)).output == "cargo check succeeded."
    assert not (project / path / "target").exists()


async def test_vendored_dependencies_need_no_network(call, crate, project):
    path = crate("fn main() { greeter::greet(); }")
    files = {
        "Cargo.toml": (project / path / "Cargo.toml").read_text() + '[dependencies]\ngreeter = "1"',
        ".cargo/config.toml": '[source]\ncrates-io.replace-with = "v"\nv.directory = "vendor"',
        "vendor/greeter/Cargo.toml": '[package]\nname = "greeter"\nversion = "1.0.0"',
        "vendor/greeter/.cargo-checksum.json": '{"files": {}}',
        "vendor/greeter/src/lib.rs": "pub fn greet() {}",
    }
    for name, content in files.items():
        await call("write_file", path=f"{path}/{name}", content=content)
    assert (await call("cargo", action="check", path=path)).output == "cargo check succeeded."


async def test_a_missing_or_broken_manifest_is_named(call, project):
    assert "Cargo.toml does not exist" in (await call("cargo", action="check")).error
    (project / "Cargo.toml").write_text("[package")
    assert "Cargo.toml:1" in (await call("cargo", action="check")).output
