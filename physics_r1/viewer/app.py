"""The pages by their path, and the guard before them all."""

import json
import secrets
import traceback
from collections.abc import Awaitable, Callable
from importlib import import_module
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from data_gen.errors import InputError
from physics_r1.pages.page import render
from physics_r1.viewer.site import Site
from physics_r1.viewer.visit import TEMPLATES, NotFound, Visit

# A module of `views/` and a function in it, imported on its first use.
_PAGES = {
    "/": "overviews.home",
    "/all": "overviews.everything",
    "/study": "overviews.study",
    "/run": "overviews.run",
    "/eval": "overviews.evaluation",
    "/pool": "overviews.pool",
    "/state": "overviews.state",
    "/first": "problems.first",
    "/first.json": "problems.first_as_json",
    "/problems": "problems.browse",
    "/problem": "problems.one",
    "/figure": "problems.figure",
    "/rollouts": "search.rollouts",
    "/step": "groups.step",
    "/group": "groups.group",
    "/thinking": "groups.thinking",
    "/pairs": "pairs.pairs",
    "/compare": "compare.compare",
    "/decisions": "decisions.listing",
}
_CHANGES = {"/decide": "decisions.decide", "/undo": "decisions.undo"}
_LOCAL = ("127.0.0.1", "localhost", "::1")
_LONGEST_BODY = 65_536
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(site: Site, token: str) -> Starlette:
    def endpoint(view: str | None) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            response = _refusal(request, token)
            if response is None:
                body = await _body(request) if request.method == "POST" else {}
                response = await run_in_threadpool(_answer, site, token, view, request, body)
            response.headers.update(_HEADERS)
            response.headers.setdefault("Cache-Control", "no-store")
            return response

        return answer

    routes = [Route(path, endpoint(view)) for path, view in _PAGES.items()]
    routes += [Route(path, endpoint(view), methods=["POST"]) for path, view in _CHANGES.items()]
    return Starlette(routes=[*routes, Route("/{other:path}", endpoint(None))])


def _refusal(request: Request, token: str) -> Response | None:
    """Any user of the machine can connect, and any web page can make the user's browser do so."""
    host = request.headers.get("host", "")
    try:
        # A tunnel may have another port. A page that has pointed its own name at this machine has another name.
        local = urlsplit(f"//{host}").hostname in _LOCAL and "@" not in host
    except ValueError:
        local = False
    if not local:
        return PlainTextResponse("The viewer answers only as localhost or 127.0.0.1.", 403)
    foreign = request.headers.get("origin", f"http://{host}") != f"http://{host}"
    if foreign or (request.method == "POST" and request.headers.get("sec-fetch-site", "same-origin") != "same-origin"):
        return PlainTextResponse("The viewer answers only its own pages.", 403)
    if secrets.compare_digest(request.query_params.get("token", "").strip().encode(), token.encode()):
        return None
    if request.method == "POST":
        return PlainTextResponse("The token is wrong. Open the address that the viewer printed.", 403)
    kept = [(name, value) for name, value in request.query_params.items() if name != "token"]
    return HTMLResponse("".join(render(TEMPLATES / "token.html.j2", kept=kept)), 403)


async def _body(request: Request) -> dict[str, object]:
    """Empty unless it is a small JSON object."""
    content = b""
    async for piece in request.stream():
        if len(content := content + piece) > _LONGEST_BODY:
            return {}
    try:
        return {**json.loads(content)}
    except (ValueError, TypeError, RecursionError):
        return {}


def _answer(site: Site, token: str, view: str | None, request: Request, body: dict[str, object]) -> Response:
    visit = Visit(site, token, request.url.path, request.query_params, body)
    try:
        if view is None:
            raise NotFound("There is no such page.")
        module, _, function = view.partition(".")
        response: Response = getattr(import_module(f"{__package__}.views.{module}"), function)(visit)
        return response
    except NotFound as absent:
        note, status = str(absent), 404
    except InputError as fault:
        note, status = str(fault), 400 if request.method == "POST" else 200
    except Exception as error:  # A stored file may be damaged in any way, and the other pages still work.
        traceback.print_exc()
        note, status = f"This page cannot be made from the files as they are ({type(error).__name__}: {error}).", 500
    if request.method == "POST":
        return PlainTextResponse(note, status)
    try:
        return visit.page("note", status, [note])
    except InputError:  # The subject itself cannot be read.
        visit.subject = None
        return visit.page("note", status, [note])
