"""MediaPipe's landmark models, each run on a square cut from a picture."""

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from lessonlens.perception.recordings.media import Picture
from lessonlens.runtime.processors import cores
from lessonlens.runtime.wheels import file_from_wheel

Points = NDArray[np.float32]
# Later versions ship no models, and report usage to their maker.
_WHEEL = "mediapipe==0.10.21"


class Landmarks:
    """For one thread."""

    def __init__(self, model: str, sha256: str, columns: int) -> None:
        path = file_from_wheel(_WHEEL, f"mediapipe/modules/{model}.tflite", sha256)
        self._network, self._columns = Interpreter(str(path), num_threads=cores()), columns
        self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]
        self._outputs = [output["index"] for output in self._network.get_output_details()[:2]]

    def in_square(self, picture: Picture, centre: Points, side: float) -> tuple[Points, float]:
        """The points, with their first three columns in the picture's pixels, and the model's score for presence."""
        pixels = int(self._input["shape"][1])
        scale, corner = pixels / max(side, 8), centre[:2] - side / 2
        square = cv2.warpAffine(picture, np.c_[np.eye(2), -corner] * scale, (pixels, pixels))
        self._network.set_tensor(self._input["index"], square[None] / np.float32(255))
        self._network.invoke()
        points, presence = map(self._network.get_tensor, self._outputs)
        points = points.reshape(-1, self._columns)
        points[:, :3] = points[:, :3] / scale + [*corner, 0]
        return points, presence.item()
