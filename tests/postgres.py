"""A throwaway PostgreSQL server, and which tests run on it.

Tests use SQLite. Those in ON_BOTH run on PostgreSQL as well, and with `--postgres` every test does.
"""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.waiting import free_port

ON_BOTH = (
    "tests/core/store/test_format.py",
    "tests/core/store/test_backup.py::test_restore",
    "tests/core/store/test_migrations.py::test_a_migration",
    "tests/core/store/test_migrations.py::test_an_interrupted",
    "tests/core/work/test_dispatcher.py",
    "tests/core/admin/insight/test_queries.py",
    "tests/core/admin/insight/test_upgrade.py",
    "tests/core/chat/intake/test_access.py",
    "tests/core/knowledge/test_search.py",
    "tests/core/search/test_chunks.py::test_a_search_is_narrowed",
    "tests/core/search/test_chunks.py::test_keywords_work",
    "tests/core/search/test_chunks.py::test_a_question_that_names",
    "tests/core/memory/test_importing.py",
    "tests/core/tables/test_rebuilding.py",
    "tests/core/tables/test_sending.py::test_the_api",
    "tests/core/chat/turns/test_recovery.py",
)


class Postgres:
    """Listens on loopback. Root may not run PostgreSQL, so then `nobody` does."""

    def __init__(self, programs):
        self._programs = programs
        self._folder = Path(tempfile.mkdtemp(prefix="corvid-postgres-"))
        self._as_user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        self._names = (f"test_{number}" for number in count())
        self.password = secrets.token_hex(12)
        self.port = free_port()

    def __enter__(self):
        (secret := self._folder / "password").write_text(self.password)
        if self._as_user:
            shutil.chown(self._folder, "nobody")
            shutil.chown(secret, "nobody")
        options = ["-U", "corvid", "--pwfile=password", "-A", "scram-sha-256", "--no-sync"]
        command = [self._programs / "initdb", "-D", "data", "-E", "UTF8", "--no-locale", *options]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True, **self._as_user)
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        with (self._folder / "log").open("a") as log:
            command = [self._programs / "postgres", "-D", "data", *options]
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=log, **self._as_user)
        while True:
            try:
                return self.execute("SELECT 1")
            except psycopg.OperationalError:
                assert self._process.poll() is None, self.log
                time.sleep(0.05)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @property
    def pid(self):
        return self._process.pid

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def url(self, database):
        return f"postgresql://corvid:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self, name=None):
        self.execute(f"CREATE DATABASE {(name := name or next(self._names))}")
        return name

    def drop_database(self, name):
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


def find_programs():
    """The folder of `initdb`, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="use PostgreSQL in place of SQLite")


def pytest_generate_tests(metafunc):
    is_listed = metafunc.definition.nodeid.startswith(ON_BOTH)
    if is_listed and "database_url" in metafunc.fixturenames:
        databases = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
        metafunc.parametrize("database_url", databases, indirect=True)


@pytest.fixture(scope="session")
def postgres():
    if not (programs := find_programs()):
        pytest.skip("PostgreSQL is not installed")
    with Postgres(programs) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    name = postgres.create_database()
    yield postgres.url(name)
    postgres.drop_database(name)


@pytest.fixture
def database_url(request):
    """What `make_services` and `environment` use. None is SQLite in the data folder."""
    usual = "postgresql" if request.config.getoption("postgres") else "sqlite"
    is_sqlite = getattr(request, "param", usual) == "sqlite"
    return None if is_sqlite else request.getfixturevalue("postgres_url")
