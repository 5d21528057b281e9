"""Samples from a hosted model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_gen.llm import Chat, ChatClient, Message, Outcome
from data_gen.problem import MARKER, Problem, unescaped
from physics_r1.model.chat_turns import chat_turns, content_parts
from physics_r1.problems.questions import askable, asked_as
from physics_r1.rollouts.model_spec import ModelSpec
from physics_r1.rollouts.responses import Journal, Response, encoded
from physics_r1.runtime.progress import progress


def sample_hosted(
    client: ChatClient, spec: ModelSpec, wanted: Sequence[tuple[Problem, list[int]]], journal: Journal
) -> None:
    """Ask for these samples of each problem. A refusal is a response, and a failed call is none."""
    asked = [(problem, *askable(problem)) for problem, _ in wanted]
    calls = [(*each, sample) for each, (_, samples) in zip(asked, wanted, strict=True) for sample in samples]
    chats = (_chat(spec, shown, sample) for _, shown, _, sample in calls)
    with progress("Sampling", len(calls)) as advance:
        for index, reply in client.ask_each(chats):
            problem, _, lacking, sample = calls[index]
            text = {Outcome.REFUSED: f"(The model {reply.error}.)\n", Outcome.FAILED: ""}.get(reply.outcome, reply.text)
            response = Response(
                problem.id,
                sample,
                encoded(text),
                truncated=reply.outcome is Outcome.TRUNCATED,
                without_figure=lacking,
                tokens=reply.output_tokens,
                error=reply.error if reply.outcome is Outcome.FAILED else None,
                **asked_as(problem),
            )
            journal.add([response])
            advance(1)


def _chat(spec: ModelSpec, problem: Problem, sample: int) -> Chat[Any]:
    system, messages, figures = None, [], map(Path, problem.images)
    for role, text in chat_turns(problem, spec.recipe.prompt):
        parts = [part["text"] if part["type"] == "text" else next(figures) for part in content_parts(text)]
        content = parts if MARKER in text else unescaped(text)
        if role == "system":
            system = unescaped(text)
        else:
            messages.append(Message("user" if role == "user" else "assistant", content))
    variant = f"{problem.id} {sample}"
    return Chat(
        messages,
        system,
        None,
        spec.max_tokens,
        spec.temperature,
        variant,
        top_p=spec.top_p,
        top_k=spec.top_k,
        template_arguments=spec.recipe.prompt.chat_template_kwargs,
    )
