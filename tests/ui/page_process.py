"""A page served by a process of its own, on loopback."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2


@contextmanager
def served(command, cwd=None, **variables):
    """Yields the process and a client for it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"GRADIO_SERVER_PORT": str(port), **variables}
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60)
    with client, subprocess.Popen(command, cwd=cwd, env=environment) as process:
        try:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    client.get("/gradio_api/startup-events")
                    break
                time.sleep(0.2)
            assert process.poll() is None
            yield process, client
        finally:
            process.kill()
