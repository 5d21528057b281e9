"""A gated delta net, which is Qwen3.5's linear attention, over a packed row.

The projections run over the whole row. The convolution and the recurrence run segment by segment, each from the last
inputs and the state of the segment that it continues. So a prompt is computed once.
"""

import sys
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv1d, softplus
from transformers.activations import ACT2FN

from physics_r1.training.policy.packing import Layout


def add_packed_forward(net: Any) -> None:
    plain = net.forward

    def forward(hidden_states: Tensor, *rest: Any, layout: Layout | None = None, **options: Any) -> Any:
        return plain(hidden_states, *rest, **options) if layout is None else _packed(net, hidden_states, layout)

    net.forward = forward


def _packed(net: Any, hidden: Tensor, layout: Layout) -> Tensor:
    """[1, token, width] to the same."""
    mixed = net.in_proj_qkv(hidden)
    decay = -net.A_log.float().exp() * softplus(net.in_proj_a(hidden).float() + net.dt_bias)
    columns = (each.split(layout.lengths, 1) for each in (mixed, decay, net.in_proj_b(hidden).sigmoid()))
    history = net.conv_kernel_size - 1
    starts: dict[int | None, tuple[Tensor, Tensor | None]] = {None: (mixed.new_zeros(1, history, net.conv_dim), None)}
    outputs = []
    for index, (own, own_decay, strength) in enumerate(zip(*columns, strict=True)):
        before, state = starts[layout.parents[index]]
        inputs = torch.cat([before, own], 1)
        output, state = _recur(net, inputs, own_decay, strength, state, continued=index in layout.parents)
        starts[index] = inputs[:, -history:], state
        outputs.append(output)
    gates = net.in_proj_z(hidden).reshape(-1, net.head_v_dim)
    return net.out_proj(net.norm(torch.cat(outputs, 1).reshape(gates.shape), gates).reshape(*hidden.shape[:2], -1))


def _recur(
    net: Any, inputs: Tensor, decay: Tensor, strength: Tensor, state: Tensor | None, continued: bool
) -> tuple[Tensor, Tensor | None]:
    """One segment's output [1, token, head, size], and the state that it leaves if it is `continued`."""
    convolved = conv1d(inputs.mT, net.conv1d.weight, net.conv1d.bias, groups=net.conv_dim)
    query, key, value = ACT2FN[net.activation](convolved).mT.split([net.key_dim, net.key_dim, net.value_dim], -1)
    repeats = net.num_v_heads // net.num_k_heads
    query, key = (each.unflatten(-1, (-1, net.head_k_dim)).repeat_interleave(repeats, 2) for each in (query, key))
    value = value.unflatten(-1, (-1, net.head_v_dim))
    # Despite its name, this is flash-linear-attention's kernel where that is installed.
    rule = sys.modules[type(net).__module__].torch_chunk_gated_delta_rule
    options = {"initial_state": state, "output_final_state": continued, "use_qk_l2norm_in_kernel": True}
    with torch.autocast(inputs.device.type, enabled=False):  # The state is a long sum, and stays in float32.
        return rule(query, key, value, g=decay, beta=strength, **options)
