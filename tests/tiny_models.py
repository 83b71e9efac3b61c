"""Real model folders whose one-layer network picks the nearest of a few colours. They need no torch."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mucosa.core.files import write_json
from mucosa.core.labels import POLYP
from mucosa.runtime.card import CARD_FILE, ONNX_FILE, InputSpec, ModelCard

TISSUE = (190, 90, 80)
LESION = (240, 180, 150)
SECOND_LESION = (150, 20, 110)
FLOATS = (180, 170, 40)
BLACK = (0, 0, 0)


def colour_model(folder, labels=POLYP, size=128, lesion=LESION):
    if not labels.task.has_lesions:
        colours = [TISSUE, BLACK, FLOATS][: len(labels)]
    else:
        colours = [TISSUE, lesion, SECOND_LESION][: len(labels)]
    centres = np.array(colours, np.float32)
    sharpness = 1e-3
    weights = {
        "weight": (2 * sharpness * centres)[:, :, None, None],
        "bias": -sharpness * (centres**2).sum(axis=1),
    }
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["pictures"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["planes", "weight", "bias"], ["logits"]),
        ],
        "nearest colour",
        [helper.make_tensor_value_info("pictures", TensorProto.UINT8, [1, size, size, 3])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, len(labels), size, size])],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in weights.items()],
    )
    card = ModelCard(name="colours", labels=list(labels.names), input=InputSpec(size=size))
    write_json(folder / CARD_FILE, card.model_dump())
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / ONNX_FILE)
    return folder
