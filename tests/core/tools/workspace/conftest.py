from dataclasses import replace

import pytest

from core.plugin.tool_context import ToolContext
from core.types.messages import Message


class Workspace:
    """Calls tools through the registry, as one person."""

    def __init__(self, services, folder, user, admin):
        self.services, self.folder, self.user, self.admin = services, folder, user, admin

    async def __call__(self, name, **arguments):
        caller = replace(await self.services.directory.local(self.user), is_admin=self.admin)
        message = Message.direct("", self.user)
        context = ToolContext(
            self.services.settings, self.services.clock, caller, message, folder=self.folder
        )
        return await self.services.tools.call(name, arguments, context)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def workspace(make_services, project):
    def make(*, folder=project, user="ada", admin=True, home=None, **settings):
        overrides = {"home": home} if home else {}
        services = make_services(workspace={"enabled": True, **settings}, **overrides)
        return Workspace(services, folder, user, admin)

    return make


@pytest.fixture
def call(workspace):
    return workspace()
