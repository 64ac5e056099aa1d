"""Small residual networks that read a portrait: their layers, their descent and their export."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear
from kioskd.lab.training import winograd
from kioskd.match.network import HEIGHT_PX, PLANES, WIDTH_PX, planes

MATRIX_RATE, DECAY, OTHER_RATE = 0.02, 0.04, 0.004
WARM_UP_STEPS = 50


class Convolution(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, side: int = 3) -> None:
        convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs))
        self.stride = stride


class Residuals(nn.Module):
    """Blocks of two convolutions, each added to its input."""

    def __init__(self, channels: int, blocks: int) -> None:
        super().__init__()
        layers = [Convolution(channels, channels) for _ in range(2 * blocks)]
        self.layers = nn.ModuleList(layers)
        self.blocks = list(zip(layers[::2], layers[1::2], strict=True))
        for _, second in self.blocks:
            nn.init.constant_(second[1].get_parameter("weight"), 0.3)

    def forward(self, maps: Tensor) -> Tensor:
        def through(layer: Convolution, maps: Tensor) -> Tensor:
            convolved = winograd.convolve(maps, layer[0].get_parameter("weight"))
            return layer[1](convolved.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

        maps = maps.permute(2, 3, 0, 1).contiguous()
        for first, second in self.blocks:
            maps = (maps + through(second, through(first, maps).relu())).relu_()
        return maps.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


def new_network(stem: int, stages: Sequence[tuple[int, int]], outputs: int) -> nn.Sequential:
    """A stage is (channels, blocks), and halves the picture. The outputs are standardised."""
    layers: list[nn.Module] = [Convolution(PLANES, stem, 2, 5), nn.ReLU(inplace=True)]
    inputs, shrink = stem, 2 ** (1 + len(stages))
    for channels, blocks in stages:
        layers += [Convolution(inputs, channels, 2), nn.ReLU(inplace=True)]
        layers.append(Residuals(channels, blocks))
        inputs = channels
    places = math.ceil(WIDTH_PX / shrink) * math.ceil(HEIGHT_PX / shrink)
    last = nn.Linear(inputs * places, outputs, bias=False), nn.BatchNorm1d(outputs, affine=False)
    return nn.Sequential(*layers, nn.Flatten(), *last).to(memory_format=torch.channels_last)


def as_batch(portraits: Sequence[Array]) -> Tensor:
    return torch.from_numpy(np.array([planes(each) for each in portraits])).permute(0, 3, 1, 2)


def quick_arithmetic() -> Any:
    """bfloat16 doubles the pace where the processor has it, and is far slower elsewhere."""
    return torch.autocast("cpu", torch.bfloat16, torch.ops.mkldnn._is_mkldnn_bf16_supported())


def rate_at(step: int, progress: float) -> float:
    """The share of the full learning rate: up quickly, level, then straight down."""
    return min((step + 1) / WARM_UP_STEPS, 1, (1.01 - progress) / 0.75)


class Descent:
    """Matrices take Muon's steps, which need fewer samples than Adam's. The rest take Adam's."""

    def __init__(self, network: nn.Module) -> None:
        self._network, parameters = network, list(network.parameters())
        self._momenta = {each: torch.zeros_like(each) for each in parameters if each.ndim > 1}
        self._others = torch.optim.Adam([each for each in parameters if each.ndim == 1])

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in self._momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.1)
            step = _orthogonalised(matrix.grad.lerp_(momentum, 0.9).reshape(len(matrix), -1))
            matrix.mul_(1 - rate * MATRIX_RATE * DECAY)
            matrix.sub_(step.view(matrix.shape), alpha=rate * MATRIX_RATE)
        self._others.param_groups[0]["lr"] = rate * OTHER_RATE
        self._others.step()
        self._network.zero_grad()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Muon's Newton-Schulz iteration. PyTorch's own needs bfloat16, which few processors have."""
    wide = matrix / (matrix.norm() + 1e-7)
    with quick_arithmetic():
        for _ in range(5):
            gram = wide @ wide.T
            polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            wide = torch.addmm(wide, polynomial, wide, beta=3.4445)
    return wide.float()


@torch.no_grad()
def exported(
    network: nn.Sequential, scale: float = 1, offset: Array | float = 0
) -> dict[str, Array]:
    """The arrays that `Network` loads. Its outputs are this network's × `scale` + `offset`."""

    def folded(weights: Tensor, norm: Any) -> tuple[Array, Array]:
        """With the normalisation folded in, and the channels last."""
        gains = (norm.weight if norm.affine else scale) / (norm.running_var + norm.eps).sqrt()
        biases = (norm.bias if norm.affine else torch.tensor(offset)) - gains * norm.running_mean
        return (weights.movedim(1, -1).flatten(1) * gains[:, None]).numpy(), biases.numpy()

    arrays: dict[str, Array] = {}
    plan: list[tuple[int, int, int]] = []
    for layer in network.modules():
        if isinstance(layer, Convolution):
            weights = layer[0].get_parameter("weight")
            arrays |= Linear.quantised(*folded(weights, layer[1])).arrays(f"network.{len(plan)}")
            plan.append((weights.shape[-1], layer.stride, len(weights)))
    weights = network[-2].get_parameter("weight").unflatten(1, (len(weights), -1))
    arrays |= Linear.quantised(*folded(weights, network[-1])).arrays("network.last")
    return arrays | {"network.plan": np.array(plan, np.uint8)}
