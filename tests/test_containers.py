"""The compose file and the Dockerfile, without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from platformdirs import user_cache_path

from core.llm.targets import resolve_roles
from core.settings import load_settings
from tests.conftest import ROOT
from tests.process import Running
from tests.servers.qdrant import QdrantServer
from tests.waiting import free_port, until

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
SECRETS = {
    "POSTGRES_PASSWORD": "the-postgres-password",
    "CORVID_QDRANT_API_KEY": "the-qdrant-key",
    "CORVID_API_TOKEN": "the-api-token",
    "CORVID_ADMIN_PASSWORD": "the-admin-password",
}
OURS = ("bot", "worker", "dashboard")


def instruction(name):
    return json.loads(re.search(rf"(?m)^{name} [^\[]*(\[.*\])$", DOCKERFILE)[1])


@pytest.fixture(scope="module")
def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            found = subprocess.run([*command, "config", "--help"], capture_output=True, text=True)
            if "--format" in found.stdout and "compose" in found.stdout.partition("\n")[0]:
                return command
    pytest.skip("Docker Compose 2 is not installed")


@pytest.fixture
def compose_config(compose_command, tmp_path):
    """`docker compose config`, with these variables in .env."""

    def config(variables):
        shutil.copy(ROOT / "docker-compose.yml", tmp_path)
        (tmp_path / ".env").write_text("".join(f"{k}='{v}'\n" for k, v in variables.items()))
        command = [*compose_command, "config", "--format", "json"]
        clean = {name: value for name, value in os.environ.items() if name not in SECRETS}
        return subprocess.run(command, cwd=tmp_path, env=clean, capture_output=True, text=True)

    return config


def services_of(config):
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_password_has_a_default(compose_config, missing):
    refused = compose_config(SECRETS | {missing: ""})
    assert refused.returncode != 0
    assert missing in refused.stderr


def test_only_the_api_and_dashboard_are_published_and_only_on_loopback(compose_config):
    services = services_of(compose_config(SECRETS))
    published = {
        (name, port["host_ip"]) for name, one in services.items() for port in one.get("ports", [])
    }
    assert set(services) == {*OURS, "postgres", "qdrant"}
    assert published == {("bot", "127.0.0.1"), ("dashboard", "127.0.0.1")}
    assert "container_name" not in services["worker"]  # or it could not be scaled


def test_localhost_in_a_models_address_is_the_host(compose_config, monkeypatch):
    services = services_of(compose_config(SECRETS))
    for name in OURS:
        variable = "CORVID_LLM__LOCALHOST"
        monkeypatch.setenv(variable, services[name]["environment"][variable])
        settings = load_settings({"llm": {"provider": "ollama", "model": "qwen3"}})
        host = resolve_roles(settings.llm)["action"].endpoint.address.partition(":")[0]
        assert re.search(rf"{re.escape(host)}\W+host-gateway", str(services[name]["extra_hosts"]))


def test_image_is_not_root_and_keeps_data_and_models_in_volumes():
    variables = dict(re.findall(r"(?m)^ENV (\w+)=(.*)$", DOCKERFILE))
    assert re.findall(r"(?m)^USER (.*)$", DOCKERFILE)[-1] not in ("0", "root")
    folders = ("CORVID_HOME", "CORVID_BACKUP_FOLDER", "XDG_CACHE_HOME")
    assert instruction("VOLUME") == [variables[name] for name in folders]


class Container:
    """A service's command, environment and health check, with this machine's names put in."""

    def __init__(self, service, local_names):
        def localised(text):
            names = "|".join(map(re.escape, local_names))
            return re.sub(rf"(?<![\w.])(?:{names})\b", lambda m: str(local_names[m[0]]), text)

        image = dict(re.findall(r"(?m)^ENV (\w+)=(.*)$", DOCKERFILE))
        variables = {name: localised(value) for name, value in image.items()}
        variables["PATH"] = variables["PATH"].replace("$PATH", os.defpath)
        variables |= {name: localised(value) for name, value in service["environment"].items()}
        downloading = {k: v for k, v in os.environ.items() if re.match("HF_|SSL_|FASTEMBED_", k)}
        self.environment = downloading | variables
        self.command = [localised(word) for word in service["command"]]
        check = service.get("healthcheck", {}).get("test", ["CMD", *instruction("HEALTHCHECK")])
        self._check = [localised(word) for word in check[1:]]

    def process(self):
        running = Running({}, *self.command, executable=instruction("ENTRYPOINT"))
        running.environment = self.environment
        return running

    def is_healthy(self):
        return (
            subprocess.run(self._check, env=self.environment, capture_output=True).returncode == 0
        )


@pytest.mark.slow
async def test_its_commands_and_environment_make_a_working_install(
    compose_config, environment, postgres, model, tmp_path
):
    offline = {k: v for k, v in environment.items() if k.startswith(("GROQ_", "CORVID_TOOLS"))}
    secrets = SECRETS | {"POSTGRES_PASSWORD": postgres.password}
    services = services_of(compose_config(secrets | offline))
    postgres.create_database(services["postgres"]["environment"]["POSTGRES_DB"])
    (tmp_path / ".env").unlink()  # a container gets its variables, and not the file
    with ExitStack() as stack:
        qdrant, api_port = stack.enter_context(QdrantServer()), free_port()
        local_names = {
            "0.0.0.0": "127.0.0.1",
            "7860": api_port,
            "8501": free_port(),
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "qdrant:6333": f"127.0.0.1:{qdrant.port}",
            "/opt/corvid/bin": Path(sys.executable).parent,
            "/data": tmp_path / "data",
            "/backups": tmp_path / "backups",
            "/models": user_cache_path(),
            "/tmp/ready": tmp_path / "ready",
        }
        containers = [Container(services[name], local_names) for name in OURS]
        assert not any(container.is_healthy() for container in containers)
        processes = [stack.enter_context(container.process()) for container in containers]
        for container in containers:
            await until(container.is_healthy, 240)

        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{api_port}", timeout=120) as api:
            assert (await api.post("/chat", json={"query": "hi"})).status_code == 401
            api.headers["Authorization"] = f"Bearer {SECRETS['CORVID_API_TOKEN']}"
            for query in ("My parrot is called Quill.", "What is my parrot called?"):
                assert (await api.post("/chat", json={"query": query})).json()["source"] != "error"
        assert "Answered on api" in processes[1].output
        assert any("batch" in body for body in qdrant.bodies)

        for running in processes[:2]:
            running.process.terminate()
            assert running.process.wait(60) == 0
        assert not [s for s in secrets.values() for one in processes if s in one.output]
