import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.plugin.tool_context import ToolError
from core.settings.workspace import WorkspaceSettings
from core.tools.workspace.policy import check_script
from core.tools.workspace.script import parse_script

ALLOWED = WorkspaceSettings().allowed_commands


@pytest.mark.parametrize(
    "script",
    [
        "ls -la | grep txt | wc -l",
        "mkdir -p a/b && cd a/b\necho hi > x.txt 2>&1\ncat x.txt",
        'for f in *.txt; do\n  if [ -s "$f" ]; then wc -l "$f"; fi\ndone',
        "while read -r line; do echo $((${#line} + 1)); done < notes.txt",
        "echo 'rm -rf / is only text; so is $(curl x)' # and sudo here",
        "cat > a.py <<'END'\nprint('$(curl)')\nEND\npython3 a.py",
        "cat <<END\nToday is $(date)\nEND",
        "cat <<END | sort\nb\na\nEND",
        "greet() { local name=$1; echo hi $name; }\ngreet you",
        "find . -name '*.rs' -exec wc -l {} +",
        "find . -print0 | xargs -0 -n 1 wc -c",
        "ls | xargs -I{} echo {}",
        "diff <(sort a) <(sort b)",
        "export A=1; B=2 env C=3 timeout 5 /usr/bin/python3 -c 'print(1)'",
        "git log \\\n  --oneline",
        "git commit -m 'clean up'",
        "[[ -f a ]] && echo yes || echo no",
        "awk '{ total += $1 } END { print total }' numbers",
        "case $1 in a) echo a;; *) echo b;; esac",
        "command -v git && type ls",
        "set -euo pipefail\ntail -n 5 log",
    ],
)
def test_everyday_scripts_are_accepted(script):
    assert check_script(script, ALLOWED) is None


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("vim notes.txt", "interactive"),
        ("ls | less", "interactive"),
        ("tail -f log", "interactive"),
        ("git rebase -i HEAD~2", "interactive"),
        ("rm notes.txt", "destructive"),
        ("r''m -rf .", "destructive"),
        ("/bin/rm -rf .", "destructive"),
        ("mkfs.ext4 disk.img", "destructive"),
        ("find . -delete", "destructive"),
        ("find . -exec rm {} \\;", "destructive"),
        ("ls | xargs rm", "destructive"),
        ("git -C app reset --hard", "destructive"),
        ("f() { f | f & }; f", "calls itself"),
        ("bash -c ls", "bash is not an allowed"),
        ("eval ls", "eval is not an allowed"),
        ("./program", "not an allowed"),
        ("x=ls; $x", "name out"),
        ("PATH=. ls", "may not set PATH"),
        ("echo 'unclosed", "not valid bash"),
        (" \n", "empty"),
        ("echo \0", "null"),
        pytest.param("echo " + "a" * 20_000, "at most 20,000", id="long"),
    ],
)
def test_refusals_give_their_reason(script, reason):
    with pytest.raises(ToolError, match=reason):
        check_script(script, ALLOWED)


def test_an_admin_can_allow_rm_but_not_its_recursive_form():
    check_script("rm -f old.txt", ["rm"])
    with pytest.raises(ToolError, match="destructive"):
        check_script("rm -fr old", ["rm"])


NESTINGS = [
    "ls | sort | uniq\n{} > out", "ls | sort | uniq # \\\n{} > out",
    "ls; {}", "ls && {}", "ls | {}", "ls\n{}", "{} & wait", "( {} )", "{{ {}\n}}", "echo $( {} )",
    'echo "$( {} )"', "x=$( {} )", "cat <( {} )", "if true; then {}; fi", "echo ${{x:-$( {} )}}",
    "for i in 1; do {}; done", "ls > $( {} )", "cat <<< $( {} )", "[[ -n $( {} ) ]]",
]  # fmt: skip


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(
        [
            "perl",
            "env perl",
            "timeout 1 perl",
            "command perl",
            "xargs perl",
            "echo `perl`",
            "\\perl",
        ]
    ),
    st.lists(st.sampled_from(NESTINGS), max_size=4),
)
def test_a_command_off_the_list_is_found_however_it_is_nested(script, nestings):
    for nesting in nestings:
        script = nesting.format(script)
    with pytest.raises(ToolError):
        check_script(script, ALLOWED)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r")))
def test_quoted_text_is_never_taken_for_a_command(text):
    assert check_script(f"echo {shlex.quote(text)}", ALLOWED) is None


LINES = [
    "sort a | uniq -c | head -n 3", "cat a | sort | uniq > b", "ls | sort | wc # count", "pwd >&2",
    "x=1", "export y=2", "x=$(ls | sort | wc)", "cd a && ls || true", "# note", "\\ls -l",
    "cat > a <<END\nhi $x\nEND", "for i in 1 2; do echo $i; done", "echo a \\\n b", "[ -f a ]",
    "> empty",
]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(LINES), max_size=8))
def test_a_script_has_the_commands_of_its_lines(lines):
    separately = [command for line in lines for command in parse_script(line).commands]
    assert parse_script("\n".join(lines)).commands == separately
