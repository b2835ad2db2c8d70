"""The loop that a reader would write for Experiments 3 to 7: stock PyTorch, one model at a time, default threads."""

from itertools import pairwise

import torch
from torch import nn

from lib.distance.trial import DistanceTrial


def plain_losses(trial: DistanceTrial, dtype: torch.dtype = torch.float32, device: str = "cpu") -> list[float]:
    torch.manual_seed(trial.seed)
    lstm = nn.LSTM(2, trial.width, trial.layers, batch_first=True).to(device, dtype)
    sizes = [trial.width, *[trial.head_width] * (trial.head_layers - 1), 1]
    head = nn.Sequential(*(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))).to(device, dtype)
    optimizer = torch.optim.Adam([*lstm.parameters(), *head.parameters()], lr=0.001)
    batches, losses = trial.batches(), []
    for step in range(trial.max_steps):
        pairs, distances = (torch.tensor(values, dtype=dtype, device=device) for values in batches(step))
        states, _ = lstm(pairs.transpose(1, 2))
        loss = nn.functional.l1_loss(head(states[:, -1]).squeeze(1), distances)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
