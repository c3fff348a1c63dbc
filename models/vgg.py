"""VGG-16 as far as relu3_3, from real weights only."""

import pickle
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch.nn import functional

from sketchpipe.files.errors import UserError
from sketchpipe.models.store import file_digest

HUB_NAME = "timm/vgg16.tv_in1k"
CONVOLUTIONS = {0: (64, 3), 2: (64, 64), 5: (128, 64), 7: (128, 128), 10: (256, 128), 12: (256, 256), 14: (256, 256)}
POOLED_AFTER = (2, 7)
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Vgg:
    def __init__(self, file: Path, name: str) -> None:
        try:
            if file.suffix == ".safetensors":
                tensors = safetensors.torch.load_file(file)
            else:
                tensors = torch.load(file, map_location="cpu", weights_only=True)
            self._layers = {
                index: (
                    tensors[f"features.{index}.weight"].float().view(*channels, 3, 3).clone(),
                    tensors[f"features.{index}.bias"].float().view(channels[0]).clone(),
                )
                for index, channels in CONVOLUTIONS.items()
            }
        except (OSError, EOFError, LookupError, TypeError, RuntimeError, SafetensorError, pickle.PickleError) as error:
            raise UserError(f"{file} does not hold VGG-16 weights in timm's or torchvision's layout.") from error
        self.name = f"{name}@{file_digest(file)}"

    @torch.no_grad()
    def relu3_3(self, grey: np.ndarray) -> torch.Tensor:
        """Features of 8-bit grey pixels, scaled as ImageNet's were in training."""
        mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD])[..., None, None]
        values = ((torch.tensor(grey) / 255 - mean) / std)[None].contiguous(memory_format=torch.channels_last)
        for index, (weight, bias) in self._layers.items():
            values = functional.conv2d(values, weight, bias, padding=1).relu_()
            values = functional.max_pool2d(values, 2) if index in POOLED_AFTER else values
        return values


def download_vgg() -> Vgg:
    """From Hugging Face's cache, or else from the hub."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    file = try_to_load_from_cache(HUB_NAME, "model.safetensors")
    try:
        return Vgg(Path(file if isinstance(file, str) else hf_hub_download(HUB_NAME, "model.safetensors")), HUB_NAME)
    except Exception as error:  # the hub client raises its transport's errors too
        raise UserError(f"VGG-16 ({HUB_NAME}) could not be fetched: {error}") from error
