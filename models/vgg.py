"""VGG-16's convolutions, for one grey channel from 0 to 1 with white paper at 1. From real weights only."""

import io
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location
from sketchpipe.models.networks import Network
from sketchpipe.models.store import Weights, digest_of, find_weights, load_weights

HUB_NAME = "timm/vgg16.tv_in1k"
STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # channels and convolutions
LAYERS = tuple(f"{stage}_{number + 1}" for stage, (_, count) in enumerate(STAGES, 1) for number in range(count))
IMAGENET_INDICES = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)  # of each layer, in timm's and torchvision's files
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class VggShape:
    width: float = 1.0  # times the usual channels
    imagenet: bool = False  # its first layer takes three channels, scaled as ImageNet's were


class Vgg(Network):
    architecture, shape_class = "vgg", VggShape

    def __init__(self, shape: VggShape) -> None:
        super().__init__(shape)
        self.convolutions, self.channels = nn.ModuleDict(), 3 if shape.imagenet else 1
        for layer in LAYERS:
            inputs, self.channels = self.channels, max(round(STAGES[int(layer[0]) - 1][0] * shape.width), 1)
            self.convolutions[layer] = convolution = nn.Conv2d(inputs, self.channels, 3, padding=1)
            nn.init.kaiming_normal_(convolution.weight)
            nn.init.zeros_(convolution.bias)  # type: ignore[arg-type]

    def forward(self, grey: Tensor, layers: Sequence[str]) -> list[Tensor]:
        """The ReLU outputs of the named layers, shallowest first. `grey` is (batch, height, width)."""
        if self.shape.imagenet:
            values = torch.stack([(grey - mean) / std for mean, std in zip(IMAGENET_MEAN, IMAGENET_STD)], -1)
        else:
            values = (1 - grey)[..., None]  # paper is then 0, like the padding
        values, features = values.permute(0, 3, 1, 2), []
        for layer in LAYERS[: LAYERS.index(max(layers)) + 1]:
            if layer.endswith("_1") and layer != LAYERS[0]:
                values = functional.max_pool2d(values, 2)
            values = self.convolutions[layer](values).relu_()
            features += [values] if layer in layers else []
        return features


def load_vgg(choice: str | Path) -> Weights:
    """A run or file of `train vgg`, a shipped name, ImageNet weights in a file, or `imagenet` to download those."""
    if choice == "imagenet":
        return replace(_read_imagenet(_download()), name=HUB_NAME)
    try:
        weights = load_weights(choice)
    except UserError:
        return _read_imagenet(find_weights(choice))
    return weights.require("vgg")


def _read_imagenet(file: Location) -> Weights:
    content = file.read_bytes()
    try:
        if file.name.endswith(".safetensors"):
            stored = safetensors.torch.load(content)
        else:
            stored = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        tensors = {
            f"convolutions.{layer}.{part}": stored[f"features.{index}.{part}"].float().numpy().copy()
            for layer, index in zip(LAYERS, IMAGENET_INDICES)
            for part in ("weight", "bias")
        }
    except (EOFError, LookupError, TypeError, RuntimeError, SafetensorError, pickle.PickleError) as error:
        raise UserError(f"{file} does not hold VGG-16 weights from `train vgg`, timm or torchvision.") from error
    return Weights("vgg", {"width": 1.0, "imagenet": True}, tensors, name=file.name, digest=digest_of(content))


def _download() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    file = try_to_load_from_cache(HUB_NAME, "model.safetensors")
    try:
        return Path(file if isinstance(file, str) else hf_hub_download(HUB_NAME, "model.safetensors"))
    except Exception as error:  # the hub client raises its transport's errors too
        raise UserError(f"VGG-16 ({HUB_NAME}) could not be fetched: {error}") from error
