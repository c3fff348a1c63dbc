"""What every PyTorch network here shares: its precision, and the way to and from a weights file."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, ClassVar, TypeVar

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from sketchpipe.models.store import Weights

Built = TypeVar("Built", bound="Network")


class _NoInitialValues(TorchFunctionMode):
    """Skips what fills a tensor in place. On the meta device, that would import PyTorch's compiler, for seconds."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__.endswith("_") and not func.__name__.startswith("_"):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


class Network(nn.Module):
    architecture: ClassVar[str]
    shape_class: ClassVar[Callable[..., Any]]

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    @classmethod
    def from_weights(cls: type[Built], weights: Weights) -> Built:
        """Frozen, and ready to use."""
        with weights.require(cls.architecture).building():
            with (
                torch.device("meta"),
                _NoInitialValues(),
            ):  # settings that the tensors do not bear out must cost no memory
                network = cls(cls.shape_class(**weights.shape))
            network.load_state_dict(tensors_of(weights), assign=True)
        return channels_last(network).requires_grad_(False).eval()

    def weights(self, **notes: object) -> Weights:
        tensors = {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}
        return Weights(self.architecture, asdict(self.shape), tensors, notes)


def tensors_of(weights: Weights) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, dtype=torch.float32) for name, array in weights.tensors.items()}


def channels_last(network: Built) -> Built:
    """The layout in which CPUs and tensor cores convolve fastest."""
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def computing_in(precision: torch.dtype, device: torch.device) -> torch.autocast:
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", torch.bfloat16, precision == torch.bfloat16)
