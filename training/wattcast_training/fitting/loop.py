"""The training loop."""

import math
import time
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from wattcast.errors import BadModel
from wattcast_training.data.windows import WindowPool
from wattcast_training.fitting.checkpoint import Checkpoint
from wattcast_training.fitting.loss import batch_loss
from wattcast_training.fitting.recipe import Recipe, learning_rate, shape_for
from wattcast_training.fitting.validation import Validation
from wattcast_training.networks import Network

VALIDATIONS = 10
CHECKPOINT_SECONDS = 30


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0  # in training steps alone
    training_loss: list[float] = field(default_factory=list)  # of each step
    validation_loss: dict[int, float] = field(default_factory=dict)  # by step
    best_weights: dict[str, Any] = field(default_factory=dict)


def train(
    network: Network,
    pool: WindowPool,
    validation: Validation | None,
    recipe: Recipe,
    checkpoint: Checkpoint | None = None,
    label: str = "Training",
) -> Progress:
    """Train `network` on its device, and leave it with the weights that validated best, or else the last."""
    torch.set_flush_denormal(True)  # fading gradients would slow a CPU many times over
    optimisers = _optimisers(network, recipe)
    parts: list[Any] = [network, *optimisers]
    progress = Progress()
    if checkpoint and (state := checkpoint.load()):
        progress = Progress(**state["progress"])
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        label = f"{label}, resumed at step {progress.step}"

    network.train()
    saved_at = time.monotonic()
    validate_every = math.ceil(recipe.steps / VALIDATIONS)
    with tqdm(desc=label, total=recipe.steps, initial=progress.step, unit="batch", mininterval=1) as bar:
        while progress.step < recipe.steps:
            began = time.perf_counter()
            progress.training_loss.append(_step(network, optimisers, pool, recipe, progress.step))
            progress.seconds += time.perf_counter() - began
            progress.step += 1
            bar.update()
            validating = progress.step % validate_every == 0 or progress.step == recipe.steps
            if validation and validating:
                score = validation.score(network, "full")
                if score.loss < min(progress.validation_loss.values(), default=math.inf):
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
    network.eval()
    return progress


def _step(
    network: Network, optimisers: list[torch.optim.Optimizer], pool: WindowPool, recipe: Recipe, step: int
) -> float:
    # Seeded by step, so a resumed run draws exactly what an unbroken one would.
    rng = np.random.default_rng([recipe.seed, step])
    torch.manual_seed(int(rng.integers(2**31)))
    shape = shape_for(network.spec, step, rng)
    batch = pool.draw(rng, pool.pick_series(rng, recipe.batch_size), shape, degrade=True)
    batch = batch.to(next(network.parameters()).device)

    loss = batch_loss(
        network(batch.load, batch.covariates, batch.lead_days), batch, network.spec.architecture
    )
    network.zero_grad()
    loss.backward()
    if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate(recipe, step)
            optimiser.step()
    return loss.item()


def _optimisers(network: Network, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon for a daily network's hidden matrices, and Adam for everything else."""
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        hidden = "weight" in name and "head_out" not in name and min(parameter.shape) >= 16
        (matrices if hidden and network.spec.architecture == "daily" else others).append(parameter)
    optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(others, betas=(0.9, 0.98), fused=True)]
    if matrices:
        optimisers.append(
            torch.optim.Muon(matrices, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw")
        )
    return optimisers
