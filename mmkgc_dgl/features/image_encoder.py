"""A pretrained vision model, which gives each picture a vector."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import islice

import torch
from PIL import Image
from torch import Tensor

from mmkgc_dgl.features.pretrained import Pretrained
from mmkgc_dgl.seeding import seeded

_BATCH_SIZE = 16


class ImageEncoder:
    """A Hugging Face model from a folder, or from the hub at the commit `revision`."""

    def __init__(self, name: str, device: torch.device, revision: str | None = None) -> None:
        source = Pretrained("image", name)
        with _without_load_report(), seeded(0):  # a missing pooler draws from the caller's stream
            # Pillow even where torchvision is installed, whose resizing gives other pixels.
            self._processor = source.load("AutoImageProcessor", revision, backend="pil")
            model, report = source.load(
                "AutoModel", revision, dtype=torch.float32, output_loading_info=True
            )
        # ViT's checkpoint has no pooler, whose output is therefore never used.
        if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
            raise source.unavailable(f"it has no weights for {missing[0]}")
        self._model = getattr(model, "vision_model", model).eval().to(device)
        self._has_class_token = any(
            key.endswith(("cls_token", "class_embedding")) for key in self._model.state_dict()
        )
        self._device = device

    def pixel_values(self, picture: Image.Image) -> Tensor:
        """[3, height, width]: an RGB picture, resized and normalised as the model expects."""
        return self._processor(picture, return_tensors="pt")["pixel_values"][0]

    @torch.no_grad()
    def embed(self, pictures: Iterable[Image.Image]) -> Tensor:
        """[pictures, width]: the last layer's class token, or without one its mean over places.

        Only one of the RGB pictures is held at a time, beside a batch at the model's own size.
        """
        values, vectors = map(self.pixel_values, pictures), []
        while batch := list(islice(values, _BATCH_SIZE)):
            states = self._model(pixel_values=torch.stack(batch).to(self._device)).last_hidden_state
            if states.dim() == 4:  # a convolutional network's [batch, width, rows, columns]
                states = states.flatten(2).mT
            pooled = states[:, 0] if self._has_class_token else states.mean(dim=1)
            vectors.append(pooled.to("cpu", copy=True))  # a view would keep every token alive
        return torch.cat(vectors) if vectors else torch.zeros(0, 0)


@contextlib.contextmanager
def _without_load_report() -> Iterator[None]:
    """It would warn of random weights in the pooler."""
    from transformers import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
