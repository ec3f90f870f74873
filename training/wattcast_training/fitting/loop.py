"""The training loop."""

import math
import time
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import nn
from tqdm import tqdm

from wattcast.errors import BadModel
from wattcast.runtime.manifest import Architecture
from wattcast_training.fitting.checkpoint import Checkpoint
from wattcast_training.fitting.lessons import Lesson
from wattcast_training.fitting.recipe import Recipe, learning_rate
from wattcast_training.fitting.validation import Validation
from wattcast_training.networks import Network

VALIDATIONS = 10
CHECKPOINT_SECONDS = 30
TIE = 1.004  # later weights are kept if their validation loss is within this factor of the best


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0  # in training steps alone
    training_loss: list[float] = field(default_factory=list)  # of each step
    validation_loss: dict[int, float] = field(default_factory=dict)  # by step
    best_weights: dict[str, Any] = field(default_factory=dict)


def train(
    network: Network,
    lesson: Lesson,
    validation: Validation | None,
    recipe: Recipe,
    checkpoint: Checkpoint | None = None,
    label: str = "Training",
) -> Progress:
    """Train `network` on its device, and leave it with the weights that validated best, or else the last."""
    torch.set_flush_denormal(True)  # fading gradients would slow a CPU many times over
    optimiser = _optimiser(lesson, recipe, network.spec.architecture)
    parts: list[Any] = [network, optimiser]
    progress = Progress()
    if checkpoint and (state := checkpoint.load()):
        progress = Progress(**state["progress"])
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        label = f"{label}, resumed at step {progress.step}"

    network.train().requires_grad_(False)
    for parameter in lesson.parameters.values():
        parameter.requires_grad_()
    saved_at = time.monotonic()
    validate_every = math.ceil(recipe.steps / VALIDATIONS)
    with tqdm(desc=label, total=recipe.steps, initial=progress.step, unit="batch", mininterval=1) as bar:
        while progress.step < recipe.steps:
            began = time.perf_counter()
            progress.training_loss.append(_step(lesson, optimiser, recipe, progress.step))
            progress.seconds += time.perf_counter() - began
            progress.step += 1
            bar.update()
            validating = progress.step % validate_every == 0 or progress.step == recipe.steps
            if validation and validating:
                score = validation.score(network, lesson.setting)
                if score.loss < TIE * min(progress.validation_loss.values(), default=math.inf):
                    progress.best_weights = deepcopy(network.state_dict())
                progress.validation_loss[progress.step] = score.loss
                bar.set_postfix_str(f"validation {score.vs_persistence:.3f} of persistence", refresh=False)
            if checkpoint and (validating or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
                checkpoint.save({"progress": vars(progress), "parts": [part.state_dict() for part in parts]})
                saved_at = time.monotonic()
    torch.set_flush_denormal(False)
    if validation and not progress.best_weights:
        raise BadModel(
            "Training never reached a finite validation error. Check the readings with wattcast read."
        )
    network.load_state_dict(progress.best_weights or network.state_dict())
    network.eval().requires_grad_()
    return progress


def _step(lesson: Lesson, optimiser: torch.optim.Optimizer, recipe: Recipe, step: int) -> float:
    # Seeded by step, so a resumed run draws exactly what an unbroken one would.
    rng = np.random.default_rng([recipe.seed, step])
    torch.manual_seed(int(rng.integers(2**31)))
    optimiser.zero_grad()
    loss = lesson.loss(rng, step)
    torch.autograd.backward(loss)
    if nn.utils.clip_grad_norm_(lesson.parameters.values(), 1.0).isfinite():
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(recipe, step)
        optimiser.step()
    return loss.item()


def _optimiser(lesson: Lesson, recipe: Recipe, architecture: Architecture) -> torch.optim.Optimizer:
    """Adam for the textbook network. For a daily one SOAP, with weight decay on its hidden matrices."""
    if architecture == "classic":
        return torch.optim.Adam(lesson.parameters.values(), betas=(0.9, 0.98), fused=True)
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in lesson.parameters.items():
        hidden = "weight" in name and "head_out" not in name and min(parameter.shape) >= 16
        (matrices if hidden else others).append(parameter)
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0}]
    return SOAP(
        groups,
        betas=(0.95, 0.99),
        weight_decay=recipe.weight_decay,
        precondition_frequency=25,
        max_precondition_dim=400,
    )
