import pytest
from fake_chat import FakeChat

from data_gen.errors import InputError

NO_THINKING = "prompt.chat_template_kwargs.enable_thinking=false"


def test_a_server_gets_the_chat_templates_arguments_and_a_provider_without_a_template_refuses_them(desk):
    desk.numbered(1)
    with FakeChat(lambda call: r"\boxed{1}") as server:
        with pytest.raises(InputError, match="takes no arguments for a chat template"):
            desk.eval("--model", server.model("anthropic"), NO_THINKING)
        desk.eval("--model", server.model("openai"), NO_THINKING)
    assert [call.body["chat_template_kwargs"] for call in server.calls] == [{"enable_thinking": False}]
