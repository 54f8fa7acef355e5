from collections.abc import Iterator

import pytest
from stack import SERVICES, Stack


@pytest.fixture(scope="session")
def stack() -> Iterator[Stack]:
    """The project, in whatever state the last test left it."""
    stack = Stack()
    stack.remove()
    yield stack
    stack.remove()


@pytest.fixture
def replicas(stack: Stack) -> Stack:
    """Both replicas, the proxy and Postgres, all ready."""
    if stack.running() != set(SERVICES):
        stack.compose("up", "--wait")
    stack.wait_until_ready()
    return stack


@pytest.fixture
def blank(stack: Stack) -> Iterator[Stack]:
    """The project with no container or volume, and with settings that the test may change."""
    stack.remove()
    environment = dict(stack.environment)
    yield stack
    stack.environment = environment
    stack.remove()
