"""Every recipe key, with its default. `docs/recipes.md` is generated from this file."""

from importlib.util import find_spec
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from data_gen.errors import InputError
from data_gen.ipg.families import families_named

Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Model(Section):
    name: str = Field(min_length=1)
    """A Hugging Face id, a model's folder, or a run, checkpoint or exported adapter to continue from."""
    checkpoint: str | None = None
    """Where `name` is a run: `last`, `best` or a step. The last unless set."""
    adapter: str | None = None
    """A LoRA adapter of ours on `name`, to start from. Naming a LoRA run sets this."""
    revision: str | None = None
    """A branch, tag or commit on the hub."""
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """The compute dtype. `auto` is bfloat16 on a GPU and float32 on a CPU. Optimizer updates are always float32."""
    lora_rank: NonNegativeInt = 0
    """Train a LoRA adapter of this rank on the language model's linear layers. 0 trains the weights themselves."""
    lora_alpha: PositiveFloat | None = None
    """The adapter's scale. Twice the rank unless set."""
    freeze_vision: bool = True
    """Leave the vision tower and its projector as they are."""
    gradient_checkpointing: bool | Literal["auto"] = "auto"
    """Recompute layers in the backward pass. `auto` recomputes as few as fit, or all without `optimizer.tuned`."""

    @model_validator(mode="after")
    def _lora_leaves_vision(self) -> Self:
        if self.lora_rank and not self.freeze_vision:
            raise ValueError("LoRA adapts the language model only. Set model.freeze_vision=true or model.lora_rank=0")
        return self

    @property
    def weights(self) -> str:
        """What holds all that the model has learned so far."""
        return self.adapter or self.name

    def resolved_dtype(self, on_gpu: bool) -> str:
        return ("bfloat16" if on_gpu else "float32") if self.dtype == "auto" else self.dtype


class Data(Section):
    train: str = Field(min_length=1)
    """The pool: a JSON Lines, JSON, CSV, Excel or Parquet file, or `owner/dataset[@revision][:config][:split]`."""
    validation: str | None = None
    """Held-out problems that choose the best checkpoint. Never use a benchmark. Split from the pool unless set."""
    validation_size: NonNegativeInt = 128
    """How many problems that split takes, up to a fifth of the pool."""
    validation_sets: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = {}
    """Further held-out problems, each file under a name. Their accuracy is logged, and chooses no checkpoint."""
    benchmarks: list[str] = []
    """Benchmarks or problem files that the run will be evaluated on. A pool with one of their problems is refused."""
    allow_leaks: bool = False
    """Train even if the pool holds copies of validation or benchmark problems."""
    unusable: Literal["error", "drop"] = "error"
    """What to do with a problem that has no gradable answer, a missing figure or too long a prompt."""

    @property
    def sources(self) -> dict[str, str]:
        """By key: `train`, `validation` if it is set, and each of `validation_sets`."""
        named = {f"validation_sets.{name}": source for name, source in self.validation_sets.items()}
        return {key: source for key in ("train", "validation") if (source := getattr(self, key))} | named

    def with_sources(self, sources: dict[str, str]) -> Self:
        """A copy with other files for some keys of `sources`."""
        named = {name: sources.get(f"validation_sets.{name}", source) for name, source in self.validation_sets.items()}
        plain = {key: source for key, source in sources.items() if "." not in key}
        return self.model_copy(update=plain | {"validation_sets": named})

    @model_validator(mode="after")
    def _named_sets_are_usable(self) -> Self:
        if empty := [name for name, source in self.validation_sets.items() if not source]:
            raise ValueError(f"data.validation_sets.{empty[0]} is empty. Give a problem file")
        if self.validation_sets and not (self.validation or self.validation_size):
            raise ValueError("data.validation_sets choose no checkpoint. Give one of them as data.validation")
        return self


class Fresh(Section):
    families: list[str] = []
    """[Families](families.md) to generate problems from during the run, or `all`. Their levels follow the model."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """Of the problems drawn, these are fresh and the others from `data.train`."""
    form: Literal["numeric", "symbolic", "choice", "mixed"] = "numeric"
    """What their golds are."""
    figures: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The share of them that have a figure, if the model sees figures."""
    start_level: int = Field(default=2, ge=1, le=5)
    """Of every family."""
    groups: PositiveInt = 6
    """A family's level is decided after a batch, once this many groups have been sampled at it."""
    raise_above: Annotated[float, Field(ge=0, le=1)] = 0.75
    """The level rises if those groups' accuracy is above this. 1 never raises it."""
    lower_below: Annotated[float, Field(ge=0, le=1)] = 0.25
    """It falls if their accuracy is below this. 0 never lowers it."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.lower_below > self.raise_above:
            raise ValueError("fresh.lower_below is above fresh.raise_above. Lower it")
        try:
            families_named(self.families)
        except InputError as error:
            raise ValueError(f"fresh.families: {str(error).rstrip('.')}") from None
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return families_named(self.families)


class Example(Section):
    problem: str
    response: str


class Prompt(Section):
    system: str | None = None
    """The system message. Unless set, the chat template's own default applies."""
    instruction: str = "Reason step by step, and put your final answer in \\boxed{}."
    """The text that follows each problem in the prompt."""
    examples: list[Example] = []
    """Worked examples, each a `problem` and a `response`, shown as earlier turns. Templates may drop their thinking."""
    chat_template_kwargs: dict[str, bool | int | float | str] = {}
    """Arguments for the chat template, such as `enable_thinking`. One that the template does not name is refused."""
    min_pixels: PositiveInt = 64 * 32 * 32
    """Smaller figures are enlarged to this area."""
    max_pixels: PositiveInt = 1024 * 32 * 32
    """Larger figures are shrunk to this area. Qwen3-VL spends a token on 32 x 32 pixels."""
    max_tokens: PositiveInt = 4096
    """The longest prompt, figures included. A longer one is unusable: prompts are never cut."""

    @model_validator(mode="after")
    def _pixel_order(self) -> Self:
        if self.min_pixels > self.max_pixels:
            raise ValueError(f"prompt.min_pixels ({self.min_pixels}) is above prompt.max_pixels. Lower it")
        return self

    @model_validator(mode="after")
    def _template_keeps_its_inputs(self) -> Self:
        if taken := self.chat_template_kwargs.keys() & {"messages", "add_generation_prompt", "chat_template", "tools"}:
            raise ValueError(f"prompt.chat_template_kwargs cannot set {min(taken)}. Remove it")
        return self

    @model_serializer(mode="wrap")
    def _without_empty_arguments(self, dump: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Stored evals and rollouts are filed under a digest of this section, which an unused key must not change."""
        return {key: value for key, value in dump(self).items() if value or key != "chat_template_kwargs"}


class Rollout(Section):
    prompts: PositiveInt = 96
    """Groups in a batch, over all ranks."""
    group_size: int = Field(default=16, ge=2)
    """Rollouts of each problem."""
    max_tokens: PositiveInt = 12288
    """The longest response."""
    overlong_buffer: PositiveInt | None = None
    """The last tokens of that limit, over which the overlong penalty grows. A sixth of it unless set."""
    temperature: PositiveFloat = 1.0
    """Used by sampler and trainer alike. There is no top-p or top-k, as they would bias the gradient."""
    max_rounds: PositiveInt = 6
    """The cap on dynamic sampling: one batch looks at up to 2 x this x `prompts` groups."""
    probe: NonNegativeInt = 0
    """Sample this many rollouts first, and the rest only if the group is likely to be mixed. 0 samples all at once."""
    thinking_budget: PositiveInt | None = None
    """Close the thinking of a response that has this many tokens, so that it can answer within `max_tokens`."""
    revisit: Annotated[float, Field(ge=0.01, le=1)] = 0.1
    """The lowest chance of sampling a problem whose groups have been all right or all wrong. 1 never skips one."""
    max_empty_batches: PositiveInt = 3
    """The run saves and stops after this many batches in a row in which no group passed the filter."""
    staleness: NonNegativeInt = 0
    """How many steps old a rollout may be. Above 0, unfinished ones go on under new weights, and servers never stop."""

    @model_validator(mode="after")
    def _buffer_fits(self) -> Self:
        if self.buffer > self.max_tokens:
            raise ValueError("rollout.overlong_buffer is above rollout.max_tokens. Lower it")
        return self

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.probe and not 2 <= self.probe < self.group_size:
            raise ValueError(f"rollout.probe must be 0, or from 2 to below rollout.group_size ({self.group_size})")
        if (self.thinking_budget or 0) >= self.max_tokens:
            raise ValueError(f"rollout.thinking_budget leaves no answer within rollout.max_tokens ({self.max_tokens})")
        return self

    @property
    def most_groups(self) -> int:
        """That one batch may look at."""
        return 2 * self.max_rounds * self.prompts

    @property
    def buffer(self) -> int:
        return self.overlong_buffer or max(1, self.max_tokens // 6)


class Algorithm(Section):
    advantage: str = "scaled"
    """The reward less its group's mean, `scaled` by the group's deviation or `unscaled`. Or `file.py:function`."""
    loss: str = "clipped"
    """Each token's loss: `clipped` as in PPO, `cispo`, or `file.py:function`."""
    parameters: dict[str, bool | int | float | str] = {}
    """Further arguments for your own advantage or loss, by name."""
    ratio: Literal["sequence", "token"] = "sequence"
    """One importance ratio for each response (GSPO), or for each token."""
    average: Literal["sequence", "token", "limit"] = "sequence"
    """Each response weighs the same, or each token (DAPO). `limit` divides by `rollout.max_tokens` (Dr. GRPO)."""
    clip_low: Share = 3e-4
    """The ratio is clipped below at 1 minus this."""
    clip_high: NonNegativeFloat = 4e-4
    """The ratio is clipped above at 1 plus this."""
    filter: Literal["correctness", "reward", "none"] = "correctness"
    """Keep groups whose rollouts differ in this, or all. Unless set, `reward` if that has a function of your own."""
    overlong_penalty: NonNegativeFloat = 0.5
    """Taken from the reward of a response that reaches the limit. 0.5 is DAPO's, for rewards of 0 and 1."""
    mask_truncated: bool = False
    """Leave responses that were cut at the limit out of the loss."""
    kl: NonNegativeFloat = 0.0
    """The weight of the KL divergence from the base model."""
    entropy: NonNegativeFloat = 0.0
    """The weight of the entropy bonus."""
    correction: Literal["token_truncate", "token_mask", "sequence_truncate", "sequence_mask"] = "token_truncate"
    """Whether a token or a whole response has an importance weight, and whether one out of range is cut or masked."""
    correction_cap: Annotated[float, Field(ge=1)] | None = 2.0
    """The highest importance weight: trainer probability / sampler probability. `null` weighs all as 1."""
    correction_floor: Share = 0.0
    """The lowest importance weight."""
    shuffle_rewards: bool = False
    """Shuffle the rewards within each group, as a control. Any gain that remains is not due to the reward."""

    @property
    def own_functions(self) -> dict[str, str]:
        """The user's, by key."""
        return {key: name for key in ("advantage", "loss") if ":" in (name := getattr(self, key))}

    @field_validator("advantage", "loss")
    @classmethod
    def _shipped_or_own(cls, name: str, info: ValidationInfo) -> str:
        shipped = ("clipped", "cispo") if info.field_name == "loss" else ("scaled", "unscaled")
        if ":" not in name and name.lower() not in shipped:
            raise ValueError(f"there is no {info.field_name} '{name}'. Use {', '.join(shipped)} or file.py:function")
        return name if ":" in name else name.lower()

    @model_validator(mode="after")
    def _correction_has_cap(self) -> Self:
        if self.correction_cap is None and (self.correction != "token_truncate" or self.correction_floor):
            raise ValueError("algorithm.correction and correction_floor do nothing without algorithm.correction_cap")
        return self


class Optimizer(Section):
    learning_rate: NonNegativeFloat = 1e-6
    """AdamW's learning rate."""
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the rate falls towards 0 over `steps`."""
    warmup_steps: NonNegativeInt = 0
    """Steps over which the rate rises to its full value."""
    betas: tuple[Share, Share] = (0.9, 0.999)
    """AdamW's decay rates."""
    weight_decay: NonNegativeFloat = 0.0
    """AdamW's weight decay."""
    max_grad_norm: PositiveFloat = 1.0
    """Gradients are clipped to this norm."""
    updates: PositiveInt = 4
    """Optimizer updates for each batch."""
    micro_batch_tokens: PositiveInt = 16384
    """Tokens in one pass on one GPU; a longer rollout goes alone. It changes memory and speed, never the gradient."""
    packing: bool = True
    """Pack rollouts into rows that share their prompts, where the model's family allows. It changes only the speed."""
    tuned: bool | Literal["auto"] = "auto"
    """Update with compiled layers and fused attention, once they pass a check. `auto` does so on a GPU in bfloat16."""


class Sampler(Section):
    kind: Literal["auto", "transformers", "vllm", "server"] = "auto"
    """`vllm` shares the training GPUs, and `server` has its own. `auto` picks by `urls` and what is installed."""
    batch_size: PositiveInt = 64
    """transformers: responses decoded at once."""
    gpu_memory: Annotated[float, Field(gt=0, lt=1)] | None = None
    """vllm: the share of each GPU that the engine takes while it is awake. Nearly all that is free, unless set."""
    precision: Literal["model", "fp8"] = "model"
    """vllm and server: `fp8` samples with 8-bit weights and cache. The trainer stays in `model.dtype`."""
    tensor_parallel: PositiveInt = 1
    """vllm and server: GPUs for each engine."""
    engine_options: dict[str, bool | int | float | str] = {}
    """vllm and server: further engine arguments, such as `enforce_eager`."""
    urls: list[str] = []
    """server: where the servers listen. `submit` fills this in."""
    transfer: Literal["auto", "nccl", "disk"] = "auto"
    """server: how full weights reach it. `auto` is NCCL on a GPU. Adapters always go through `output_dir`."""
    timeout_minutes: PositiveFloat = 20.0
    """server: how long it may take to start, or to load weights."""
    max_gap: PositiveFloat | None = None
    """The run stops when `logprob_gap` is above this. Unless set, it is 0.25, or 0.4 with `fp8`."""

    def resolved_kind(self, on_gpu: bool) -> str:
        """What `auto` comes to on the machines that train."""
        if self.kind != "auto":
            return self.kind
        if self.urls:
            return "server"
        return "vllm" if on_gpu and find_spec("vllm") else "transformers"

    @model_validator(mode="after")
    def _no_secrets(self) -> Self:
        if secrets := self.engine_options.keys() & {"hf_token", "api_key"}:
            raise ValueError(f"recipes are stored with the run, so pass {min(secrets)} through the environment instead")
        return self


class Distributed(Section):
    processes: PositiveInt | None = None
    """Ranks that `train` starts on this machine: one for each GPU unless set. A launcher's own count wins."""
    zero: Literal[0, 2, 3] = 0
    """DeepSpeed's ZeRO stage. 0 is plain data parallelism, without DeepSpeed."""
    offload_optimizer: bool = False
    """Keep the optimizer's state in CPU memory."""
    park_trainer: bool | Literal["auto"] = "auto"
    """Move weights and optimizer to CPU memory during rollouts. `auto` does so where vLLM shares the GPU."""
    timeout_minutes: PositiveFloat = 240.0
    """How long ranks wait for each other. It must outlast the slowest rank's rollouts."""
    silence_minutes: PositiveFloat = 3.0
    """The run stops when a rank's process has been frozen or out of reach for this long. A slow one does not count."""

    @model_validator(mode="after")
    def _offload_needs_zero(self) -> Self:
        if self.offload_optimizer and not self.zero:
            raise ValueError("distributed.offload_optimizer needs distributed.zero=2 or 3")
        return self


class Validation(Section):
    every: NonNegativeInt = 8
    """Steps between held-out evaluations. With 0, they run only before and after training."""
    temperature: NonNegativeFloat | None = None
    """0 is greedy. Unless set, what the model's `generation_config.json` recommends."""
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    """1 turns it off. Unless set, what the model recommends."""
    top_k: NonNegativeInt | None = None
    """0 turns it off. Unless set, what the model recommends."""
    samples: PositiveInt = 1
    """Responses to each problem."""


class Checkpoint(Section):
    every: NonNegativeInt = 4
    """Steps between checkpoints. One is also saved at the end, at a new best validation accuracy, and on a signal."""
    keep: PositiveInt = 2
    """How many of the latest to keep, beside the best."""


class Grading(Section):
    workers: PositiveInt = 2
    """Grading processes for each rank."""
    timeout_seconds: PositiveFloat = 10.0
    """The time limit for grading a response. A slower one counts as a grader error and is left out of the loss."""
    judge_calls: int = Field(default=8, ge=1, le=1024)
    """How many calls to a reward's judge each rank makes at once."""
    judge_timeout_seconds: PositiveFloat = 120.0
    """The time limit for one call to the judge."""
    judge_cache: str | None = None
    """A folder for the judge's replies, which runs can share. `judge-replies` in the run's folder unless set."""


class Recipe(Section):
    output_dir: str = Field(min_length=1)
    """The run's folder: `runs/` and the recipe's name unless set. The same command continues a run that is there."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the order of problems, the sampling and the adapter's first weights, but not the validation split."""
    steps: PositiveInt = 64
    """Batches to train on."""
    reward: str = Field(default="binary", min_length=1)
    """`binary`, `dense`, `dense-paper`, `partial`, a YAML file, or `file.py:function`. It has [keys](rewards.md)."""
    trackers: list[Literal["tensorboard", "wandb"]] = []
    """Where metrics go besides `metrics.jsonl`."""
    profile_step: PositiveInt | None = None
    """Write profiler traces of this step to the run's `traces/` folder."""
    model: Model
    data: Data
    fresh: Fresh = Field(default_factory=Fresh)
    prompt: Prompt = Field(default_factory=Prompt)
    rollout: Rollout = Field(default_factory=Rollout)
    algorithm: Algorithm = Field(default_factory=Algorithm)
    optimizer: Optimizer = Field(default_factory=Optimizer)
    sampler: Sampler = Field(default_factory=Sampler)
    distributed: Distributed = Field(default_factory=Distributed)
    validation: Validation = Field(default_factory=Validation)
    checkpoint: Checkpoint = Field(default_factory=Checkpoint)
    grading: Grading = Field(default_factory=Grading)

    @property
    def sequence_limit(self) -> int:
        return self.prompt.max_tokens + self.rollout.max_tokens

    def with_keys(self, section: str, **values: object) -> Self:
        """A copy with other values in one section. They are not validated."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rollout.prompts % self.optimizer.updates:
            raise ValueError(
                f"rollout.prompts ({self.rollout.prompts}) must be a multiple of optimizer.updates "
                f"({self.optimizer.updates}), so that updates are of one size"
            )
        if self.rollout.probe and self.algorithm.filter == "none":
            raise ValueError("algorithm.filter=none keeps every group, so probes save nothing. Set rollout.probe=0")
        if self.sampler.precision == "fp8" and self.sampler.kind == "transformers":
            raise ValueError("only vLLM samples in FP8. Set sampler.kind=vllm, or sampler.precision=model")
        if self.sampler.precision == "fp8" and self.algorithm.correction_cap is None:
            raise ValueError("FP8 rollouts need importance weights. Set algorithm.correction_cap, or another precision")
        if self.rollout.staleness and self.algorithm.correction_cap is None:
            raise ValueError("stale rollouts need importance weights. Set algorithm.correction_cap, or no staleness")
        return self
