"""A local HTTP server that answers as vLLM does, until it is told to fail."""

import json
import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from physics_r1.sampling.vllm.secret import read_secret


class FakeVllm(ThreadingHTTPServer):
    """Its response to a prompt is the prompt's length, then the stop token."""

    request_queue_size = 512

    def __init__(self, model: Path, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.config = {
            "model_config": {
                "model": str(model),
                "served_model_name": str(model),
                "max_model_len": 100_000,
                "logprobs_mode": "processed_logprobs",
                "generation_config": "vllm",
                "quantization": None,
            },
            "lora_config": None,
            "weight_transfer_config": {"backend": "nccl"},
        }
        self.secret, self.unauthorised = read_secret(), []
        self.posts = []
        """Each as (path, body)."""
        self.held = set()
        """Paths that get no answer while they are in here."""
        self.statuses = {}
        self.rewrite = lambda choice: choice
        self.making_tokens = True
        self.tokens = self.hung_up = 0
        self.sockets = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def bodies(self, path):
        return [body for asked, body in self.posts if asked == path]

    def die(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def answer(self, path, body):
        if path == "/server_info":
            return json.dumps({"vllm_config": self.config})
        if path == "/v1/models":
            return json.dumps({"data": [{"id": self.config["model_config"]["served_model_name"]}]})
        if path == "/get_world_size":
            return json.dumps({"world_size": 1})
        if path == "/metrics":
            self.tokens += self.making_tokens
            return f'vllm:generation_tokens_total{{engine="0"}} {self.tokens}.0\n'
        if path == "/v1/completions":
            choice = {
                "prompt_token_ids": body["prompt"],
                "token_ids": [len(body["prompt"]), body["stop_token_ids"][0]][-body["max_tokens"] :],
                "logprobs": {"token_logprobs": [-0.5, -0.25][-body["max_tokens"] :]},
            }
            return json.dumps({"choices": [self.rewrite(choice)] * body["n"]})
        return "{}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._serve(None)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, body))
        self._serve(body)

    def log_message(self, *message):
        pass

    def _serve(self, body):
        server, path = self.server, self.path.partition("?")[0]
        server.sockets.add(self.connection)
        if server.secret and self.headers["Authorization"] != f"Bearer {server.secret}":
            server.unauthorised.append(path)
            return self.send_error(401)
        while path in server.held:
            if select.select([self.connection], [], [], 0.01)[0]:
                server.hung_up += path == "/v1/completions"
                return
        status = server.statuses.get(path, 200)
        content = (server.answer(path, body) if status == 200 else "the engine has died").encode()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
