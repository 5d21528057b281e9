"""`physics-r1 serve`: start a vLLM server that a run can sample from."""

import os
import shlex
from importlib.util import find_spec
from typing import Annotated

import typer

from data_gen.errors import InputError
from physics_r1.cli.train import OverridesArgument, RecipeArgument


def serve(
    recipe: RecipeArgument,
    overrides: OverridesArgument = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Where to listen.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the command instead of running it.")] = False,
) -> None:
    """Start a vLLM server for a recipe with sampler.kind=server.

    Every request needs the secret in PHYSICS_R1_SERVER_SECRET. Give `train` the same one.
    """
    from physics_r1.config import load_recipe
    from physics_r1.runs.source import with_source
    from physics_r1.sampling.vllm.engine_options import server_command
    from physics_r1.sampling.vllm.secret import require_secret

    arguments, environment = server_command(with_source(load_recipe(recipe, overrides or ()))[0], host, port)
    if dry_run:
        print(*(f"{name}={value}" for name, value in environment.items()), shlex.join(arguments))
        return
    require_secret()
    if find_spec("vllm") is None:
        raise InputError("vLLM is not installed. Install this project's `vllm` extra: pip install '.[vllm]'.")
    os.execve(arguments[0], arguments, os.environ | environment)
