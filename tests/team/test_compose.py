"""Runs docker-compose.yml's own commands as processes, with the servers behind TLS."""

import re
import secrets
import subprocess
import sys
from contextlib import ExitStack
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

from brain.schemas.tool import Queue
from tests.harness import BRAIN, Brain, eventually, free_port
from tests.servers import as_processes
from tests.team.http import Visitor

TEXT = (Path(__file__).parents[2] / "docker-compose.yml").read_text(encoding="utf-8")
PROGRAMS = {"brain": BRAIN, "python": [sys.executable]}
PASSWORD = "p%40ss%2Fword"


def services(**variables):
    def value(match):
        return variables[match[1]] if match[2] == "?" else variables.get(match[1], match[3])

    return yaml.safe_load(re.sub(r"\$\{(\w+):([?-])([^}]*)\}", value, TEXT))["services"]


class Deployment:
    def __init__(self, folder, servers, running):
        self._folder, self._running = folder, running
        self.token, self.port, self.processes = secrets.token_hex(16), free_port(), {}
        self._found_healthy = set()
        given = services(
            POSTGRES_PASSWORD=PASSWORD, REDIS_PASSWORD=PASSWORD, ADMIN_TOKEN=self.token
        )
        self.services = {name: service for name, service in given.items() if "build" in service}
        self._addresses = {
            f"postgresql://brain:{PASSWORD}@postgres:5432/brain": servers["BRAIN_DATABASE_URL"],
            f"redis://:{PASSWORD}@redis:6379": servers["BRAIN_REDIS_URL"],
        }

    def _process(self, name, words):
        given = self.services[name]["environment"].items()
        settings = {key: self._addresses.get(value, str(value)) for key, value in given}
        assert set(self._addresses.values()) <= set(settings.values())
        local = [w.replace("0.0.0.0", "127.0.0.1").replace("7411", str(self.port)) for w in words]
        env = Brain(self._folder / name, **settings).env
        return {"args": [*PROGRAMS[local[0]], *local[1:]], "env": env, "cwd": self._folder}

    def completes(self, name):
        return not subprocess.run(**self._process(name, self.services[name]["command"])).returncode

    def healthy(self, name):
        form, *words = self.services[name]["healthcheck"]["test"]
        assert form == "CMD"
        return not subprocess.run(**self._process(name, words), capture_output=True).returncode

    def up(self):
        needs = {name: service["depends_on"] for name, service in self.services.items()}
        for name in filter(needs.__contains__, TopologicalSorter(needs).static_order()):
            if self.services[name]["restart"] == "no":
                assert self.completes(name)
                continue
            for other in needs[name].keys() & self.processes.keys():
                self.await_health(other)
            process = subprocess.Popen(**self._process(name, self.services[name]["command"]))
            self.processes[name] = self._running.enter_context(process)
            self._running.callback(process.terminate)

    def await_health(self, name):
        """Each check starts a process, so they are few."""
        if name not in self._found_healthy:
            eventually(lambda: self.healthy(name), 60, 1.5)
            self._found_healthy.add(name)


@pytest.fixture
def certificate(tmp_path):
    path = tmp_path / "localhost.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    command += ["-addext", "subjectAltName=DNS:localhost", "-keyout", path, "-out", path]
    subprocess.run(command, check=True, capture_output=True)
    return path


def test_the_services_store_and_find_a_memory(tmp_path, certificate):
    with as_processes(certificate) as servers, ExitStack() as running:
        deployment = Deployment(tmp_path, servers, running)
        deployment.up()
        for name in deployment.processes:
            deployment.await_health(name)
        assert deployment.completes("token"), "a second `up` has to work too"
        url = f"http://127.0.0.1:{deployment.port}"
        admin, stranger = Visitor(url, deployment.token), Visitor(url)
        running.callback(admin.http.close)
        running.callback(stranger.http.close)
        assert stranger.post("memory_stats").status_code == 401
        stored = admin.call("remember", content="Releases go out on Tuesday mornings.")["id"]
        eventually(lambda: not admin.call("memory_stats")["pendingEmbeddings"], 120, 0.2)
        found = admin.call("semantic_recall", query="which weekday do we ship?")
        assert [hit["id"] for hit in found["results"]] == [stored]
        deployment.processes["cleanup"].terminate()
        assert deployment.processes["cleanup"].wait(20) == 0
        assert not deployment.healthy("cleanup")


def test_no_secret_has_a_default_and_only_the_gateway_is_published():
    assert set(re.findall(r"\$\{\w*(?:PASSWORD|TOKEN)(..)", TEXT)) == {":?"}
    found = services(POSTGRES_PASSWORD="a", REDIS_PASSWORD="b", ADMIN_TOKEN="c")
    published = {name: service["ports"] for name, service in found.items() if "ports" in service}
    assert published == {"gateway": ["127.0.0.1:7411:7411"]}
    for kind in Queue:
        assert found[kind]["command"] == ["brain", "worker", kind]
        assert "container_name" not in found[kind], "it would rule out --scale"
