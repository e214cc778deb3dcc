import os

import pytest

from host_tests.driver.terminal import Terminal
from host_tests.driver.user import User
from tests.harness import THRIFTY, running_brain


def pytest_configure():
    if "HOST_TESTS_ISOLATED" not in os.environ:
        raise pytest.UsageError("Run these with scripts/test-hosts, which cuts off the network.")


def pytest_terminal_summary(terminalreporter, exitstatus):
    if exitstatus and (load := os.getloadavg()[0]) > os.cpu_count():
        terminalreporter.line(
            f"The load is {load:.1f} on {os.cpu_count()} cores, and brain's hooks give up after "
            "1.5 s. Run the failed cases again on a quiet machine."
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Hooks fail open, so an edit that goes through proves nothing by itself."""
    Terminal.outcomes.clear()
    yield
    unproven = [it for it, outcomes in Terminal.outcomes.items() if outcomes == {"allowed"}]
    assert not unproven, "Give each terminal that is allowed a change one that it is refused."


@pytest.fixture(scope="session")
def stack():
    with running_brain(**THRIFTY) as running:
        yield running


@pytest.fixture
def new_user(tmp_path):
    made = []

    def make(name, **settings):
        made.append(User(tmp_path / name, **settings))
        return made[-1]

    yield make
    for user in made:
        user.close()


@pytest.fixture
def user(new_user, stack):
    return new_user("user", BRAIN_HOME=str(stack.home))


@pytest.fixture
def shop(user, tmp_path):
    """A repository, and so a project of the case's own."""
    return user.repository(tmp_path / "work/shop")


@pytest.fixture(params=["claude-code", "codex"])
def host_name(request):
    return request.param


@pytest.fixture
def host(user, host_name):
    """Each host in turn, after `brain install`."""
    return user.installed(host_name)


@pytest.fixture
def other_host(user, host_name):
    return user.installed("codex" if host_name == "claude-code" else "claude-code")


@pytest.fixture
def claude_code(user):
    return user.installed("claude-code")


@pytest.fixture
def codex(user):
    return user.installed("codex")
