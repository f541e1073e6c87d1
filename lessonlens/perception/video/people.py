"""Where the people are in a picture, by DETR. It finds bodies, and knows nothing of whose they are."""

import re
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from lessonlens.perception.recordings.media import Picture
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.processors import torch_device
from lessonlens.schema.errors import ModelError

MODEL = "facebook/detr-resnet-50"
_PIXELS = 1066 * 600
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_CLASSES, _PERSON, _SURE, _THE_SAME = 91, 1, 0.85, 0.7
# The weights name their ResNet as timm does, and timm would bring in torchvision.
_RENAMED = {
    r"conv_encoder\.model\.conv1": "conv_encoder.model.embedder.embedder.convolution",
    r"conv_encoder\.model\.bn1": "conv_encoder.model.embedder.embedder.normalization",
    r"model\.layer(\d)\.": lambda match: f"model.encoder.stages.{int(match[1]) - 1}.layers.",
    r"\.conv(\d)\.": lambda match: f".layer.{int(match[1]) - 1}.convolution.",
    r"\.bn(\d)\.": lambda match: f".layer.{int(match[1]) - 1}.normalization.",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
}


class Box(NamedTuple):
    """In pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def head(self) -> "Box":
        """With the shoulders. One person may be found twice, with and without the legs under the desk."""
        return self._replace(bottom=min(self.top + self.width, self.bottom))

    def overlap(self, other: "Box") -> float:
        """Their intersection over their union."""
        width = max(min(self.right, other.right) - max(self.left, other.left), 0)
        shared = width * max(min(self.bottom, other.bottom) - max(self.top, other.top), 0)
        return shared / (self.width * self.height + other.width * other.height - shared)


@cache
def _network() -> Any:
    quiet_transformers()
    from safetensors.torch import load_file
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    weights = {}
    for name, weight in load_file(model_folder(MODEL, ("model.safetensors",)) / "model.safetensors").items():
        for pattern, new in _RENAMED.items():
            name = re.sub(pattern, new, name)  # type: ignore[call-overload]
        weights[name] = weight
    config = DetrConfig(backbone_config=ResNetConfig(), id2label=dict.fromkeys(range(_CLASSES), ""))
    loading: Any = DetrForObjectDetection.from_pretrained
    network, loaded = loading(None, config=config, state_dict=weights, output_loading_info=True)
    if loaded["missing_keys"]:
        raise ModelError(f"The model {MODEL} doesn't fit this version of transformers.")
    return network.to(torch_device(), memory_format=torch.channels_last).eval()


@torch.inference_mode()
def people(picture: Picture) -> list[Box]:
    height, width = picture.shape[:2]
    scale = (_PIXELS / (height * width)) ** 0.5
    resized = cv2.resize(
        picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    pixels = torch.from_numpy((resized / np.float32(255) - _MEAN) / _SPREAD).permute(2, 0, 1)[None]
    found = _network()(pixels.to(torch_device()))
    chances = found.logits[0].softmax(-1)[:, _PERSON].tolist()
    boxes: list[Box] = []
    for chance, (x, y, across, up) in sorted(zip(chances, found.pred_boxes[0].tolist(), strict=True), reverse=True):
        box = Box((x - across / 2) * width, (y - up / 2) * height, (x + across / 2) * width, (y + up / 2) * height)
        if chance >= _SURE and all(box.head.overlap(other.head) < _THE_SAME for other in boxes):
            boxes.append(box)
    return boxes
