"""Listens on 127.0.0.1, says how to get there, and serves until it is stopped."""

import getpass
import secrets
import socket
from collections.abc import Callable
from contextlib import closing, suppress

import uvicorn

from data_gen.errors import InputError
from physics_r1.viewer.app import make_app
from physics_r1.viewer.site import Site

_USUAL_PORT = 8765


class Viewer:
    """The port is taken at once, so a request that comes before `serve` waits for it."""

    def __init__(self, site: Site, port: int | None = None) -> None:
        self.site, self.token, self._socket = site, secrets.token_hex(16), _listening(port)
        self.port: int = self._socket.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}/?token={self.token}"
        # A log of requests would hold the token.
        settings = uvicorn.Config(
            make_app(site, self.token), access_log=False, log_level="warning", proxy_headers=False
        )
        settings.timeout_graceful_shutdown = 1
        self._server = uvicorn.Server(settings)

    def serve(self, tell: Callable[[str], None]) -> None:
        tell(
            f"Viewing {', '.join(map(str, self.site.roots))}. Open:\n\n    {self.address}\n\n"
            "If this is a login node, first run this on your own machine:\n\n"
            f"    ssh -L {self.port}:127.0.0.1:{self.port} -N {_login()}\n\n"
            "Whoever has that address can read the folder and make decisions. Ctrl-C stops."
        )
        with closing(self.site), self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server(("127.0.0.1", 0))
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another --port, or none.") from None


def _login() -> str:
    """This very node: a cluster's common name may lead to another."""
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return f"{getpass.getuser()}@{socket.gethostname()}"
    return socket.gethostname()
