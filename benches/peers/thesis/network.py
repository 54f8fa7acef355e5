"""The network and its loss in PyTorch. Arrays are (visits, patients, ...)."""

import math

import torch
from torch import Tensor, nn

from peers.thesis import TEMPERATURE, encoder_width

KL_WEIGHT = 0.1


class Thesis(nn.Module):
    def __init__(self, inputs: int, treatments: int, width: int, latent_size: int) -> None:
        super().__init__()
        self.embed, self.encoder = nn.Linear(encoder_width(inputs, treatments), width), nn.GRU(width, width)
        self.to_latent, self.from_latent = nn.Linear(width, latent_size), nn.Linear(latent_size, width)
        self.decoder, self.next_context = nn.GRU(inputs, width), nn.Linear(width, inputs)
        self.heads, self.heads_from_context = nn.Linear(width, treatments), nn.Linear(inputs, treatments)

    def loss(self, rows: Tensor, contexts: Tensor, seen: Tensor, rewards: Tensor) -> Tensor:
        log_chances = self.to_latent(self.encoder(self.embed(rows).relu())[1]).log_softmax(-1)
        noise = -(-torch.rand_like(log_chances).clamp_min(1e-10).log()).log()
        first = self.from_latent(((log_chances + noise) / TEMPERATURE).softmax(-1))
        states = self.decoder(contexts, first)[0]
        predicted = self.heads(states) + self.heads_from_context(contexts)
        outcome_error = ((predicted - rewards) * seen).square().sum()
        context_error = (self.next_context(torch.cat([first, states[:-1]])) - contexts).square().sum()
        divergence = (log_chances.exp() * (log_chances + math.log(log_chances.shape[-1]))).sum()
        return (outcome_error + context_error + KL_WEIGHT * divergence) / rows.shape[:2].numel()
