import threading

import pytest

from tinygrad_lr.play.server import Server


@pytest.fixture
def serve():
    """Starts servers on free loopback ports, and stops them after the test."""
    servers = []

    def start(table=None, port=0):
        servers.append(Server(port, table))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
