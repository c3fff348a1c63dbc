"""A checkpoint is one safetensors file: the weights in full precision, the optimisers' state and the step.

The data stream and all randomness follow from the seed, the rank and the step, so nothing else needs saving.
"""

import hashlib
from collections.abc import Sequence

import safetensors.torch
import torch
from safetensors import SafetensorError

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location


def save_checkpoint(
    file: Location, step: int, network: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer]
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{index}/{name}": value for name, value in state.items()}
    tensors["step"] = torch.tensor(step)
    write_atomically(file, safetensors.torch.save({name: value.cpu().contiguous() for name, value in tensors.items()}))


def _load(file: Location) -> dict[str, torch.Tensor]:
    try:
        return safetensors.torch.load(file.read_bytes())
    except SafetensorError as error:
        raise UserError(f"{file} is damaged ({error}). Restore it, or delete it to start the run afresh.") from error


def saved_step(file: Location) -> int:
    return int(_load(file)["step"]) if file.exists() else 0


def restore_checkpoint(file: Location, network: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> int:
    """Returns the number of steps already taken: 0 if there is no checkpoint."""
    if not file.exists():
        return 0
    tensors = _load(file)
    weights, states = {}, [{**optimiser.state_dict(), "state": {}} for optimiser in optimisers]
    for key, value in tensors.items():
        match key.split("/"):
            case ["network", name]:
                weights[name] = value
            case ["optimiser", number, index, name]:
                states[int(number)]["state"].setdefault(int(index), {})[name] = value.clone()
    network.load_state_dict(weights)
    for optimiser, state in zip(optimisers, states):
        optimiser.load_state_dict(state)
        for parameter, own in optimiser.state.items():  # fused steps need the state laid out as its parameter is
            own |= {name: torch.empty_like(parameter).copy_(v) for name, v in own.items() if v.shape == parameter.shape}
    return int(tensors["step"])


def weights_digest(network: torch.nn.Module) -> str:
    return hashlib.sha256(
        b"".join(value.cpu().numpy().tobytes() for value in network.state_dict().values())
    ).hexdigest()[:12]
