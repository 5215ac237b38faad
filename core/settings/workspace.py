"""Settings of the workspace tools."""

from pydantic import Field

from core.settings.section import Names, Section

_COMMANDS = (
    "awk base64 basename cargo cat chmod cmp comm cp cut date df diff dirname du env expr file "
    "find git grep gunzip gzip head id jq ls md5sum mkdir mv nl nproc od paste python3 realpath "
    "rev rg rmdir rustc sed seq sha256sum sleep sort stat tac tail tar tee timeout touch tr tree "
    "uname uniq unzip wc which xargs zip"
)


class WorkspaceSettings(Section):
    """The file and shell tools."""

    enabled: bool = Field(
        default=False, description="Give admins a folder, a sandboxed shell and cargo."
    )
    read_only: bool = Field(
        default=False, description="Remove `write_file`, and let no command change the folder."
    )
    allowed_commands: Names = Field(
        default=_COMMANDS.split(), description="The programs that `run_shell` may start."
    )
    timeout_seconds: float = Field(default=30, gt=0, description="How long a command may run.")
    memory_mb: int = Field(
        default=1024, ge=64, description="The memory that a command's processes may use together."
    )
    max_processes: int = Field(
        default=256, ge=8, description="The processes and threads that a command may have at once."
    )
