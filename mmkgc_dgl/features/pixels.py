"""Decodes an image file into the RGB pixels that a viewer would show on a white page."""

import math
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

# Not all of Pillow's, of which some hand the file to another program.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP")
_MOST_PIXELS = 1 << 26
_LONGEST_SIDE = 1024
# An encoder that scales the short side up would turn a thin strip into gigabytes.
_MOST_ELONGATED = 8


def decode(file: Path | BinaryIO) -> Image.Image | None:
    """The first frame, upright and at most 1,024 pixels a side; None if damaged or too large."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as stored:
            stored.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))  # a JPEG shrinks as it is decoded
            if stored.width * stored.height > _MOST_PIXELS:
                return None
            ImageOps.exif_transpose(stored, in_place=True)
            picture = _in_eight_bits(stored).convert("RGBA")
    except Exception:  # each of Pillow's decoders has its own errors for a damaged file
        return None
    picture = picture.resize(_bounded(*picture.size))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    """Pillow would clip deeper greys to white. Scans seldom fill their type's range."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.nan_to_num(np.array(picture, np.float32), copy=False, posinf=0, neginf=0)
    values -= min(values.min(), 0)
    values *= 255 / (values.max() or 1)
    return Image.fromarray(values.round().astype(np.uint8))


def _bounded(width: int, height: int) -> tuple[int, int]:
    longest = max(width, height)
    scale, least = min(_LONGEST_SIDE / longest, 1), longest / _MOST_ELONGATED
    return math.ceil(max(width, least) * scale), math.ceil(max(height, least) * scale)
