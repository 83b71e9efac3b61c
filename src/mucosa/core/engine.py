"""Running an ONNX graph: 8-bit RGB pictures in, class logits out."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.parallel import default_threads

DEVICES = ("auto", "cpu", "cuda")


class Engine:
    """An ONNX Runtime session. Several threads may call it at once."""

    def __init__(self, path: Path, device: str, threads: int | None) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = threads or default_threads()
        # Threads that spin between frames would take the cores that decoding and writing need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = _providers(device, onnxruntime.get_available_providers())
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise InputError(path, f"not a usable ONNX model ({error})") from error
        self._input = self._session.get_inputs()[0].name
        self.input_shape = self._session.get_inputs()[0].shape[1:]
        self.on_gpu = self._session.get_providers()[0] == "CUDAExecutionProvider"
        self._session.disable_fallback()  # Or a failure on the GPU would move the work to the CPU unsaid.
        if device == "cuda" and not self.on_gpu:
            raise MucosaError(
                "CUDA could not be started; check its driver and libraries, or use --device cpu."
            )

    def __call__(self, picture: Pixels) -> NDArray[np.float32]:
        """size x size x 3 in, C x h x w out."""
        return self._session.run(None, {self._input: picture[None]})[0][0]


def _providers(device: str, available: list[str]) -> list[str]:
    if device not in DEVICES:
        raise MucosaError(f"Unknown device {device!r}; choose from {', '.join(DEVICES)}.")
    if device != "cpu" and "CUDAExecutionProvider" in available:
        return ["CUDAExecutionProvider", "CPUExecutionProvider"]
    if device == "cuda":
        raise MucosaError("CUDA needs the onnxruntime-gpu package in place of onnxruntime.")
    return ["CPUExecutionProvider"]
