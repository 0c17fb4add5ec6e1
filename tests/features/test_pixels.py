import numpy as np
import pytest
from PIL import Image

from mmkgc_dgl.features import pixels
from mmkgc_dgl.features.pixels import decode

RED, WHITE = (255, 0, 0), (255, 255, 255)


def saved(tmp_path, picture, name="a.png", **options):
    picture.save(tmp_path / name, **options)
    return tmp_path / name


@pytest.mark.parametrize(
    ("picture", "name", "options", "colour"),
    [
        (Image.new("RGB", (1, 1), RED), "a.png", {}, RED),
        (Image.new("RGB", (4, 4), RED).quantize(), "a.gif", {}, RED),
        (Image.new("RGB", (4, 4), RED).quantize(), "a.png", {"transparency": 0}, WHITE),
        (Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "a.jpg", {}, RED),
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "a.png", {}, WHITE),
        (Image.new("LA", (4, 4), (0, 128)), "a.png", {}, (127, 127, 127)),
        (Image.fromarray(np.array([[1000, 4000]], np.uint16)), "a.png", {}, (64, 64, 64)),
        (Image.new("RGB", (4, 4), RED), "wrong.jpg", {"format": "PNG"}, RED),
    ],
)
def test_colours_are_those_of_a_viewer(tmp_path, picture, name, options, colour):
    decoded = decode(saved(tmp_path, picture, name, **options))
    assert decoded.getpixel((0, 0)) == pytest.approx(colour, abs=2)


def test_exif_rotation(tmp_path):
    picture, exif = Image.new("RGB", (32, 16), WHITE), Image.Exif()
    picture.paste(RED, (0, 0, 16, 16))
    exif[0x0112] = 6  # the left edge is the top
    upright = decode(saved(tmp_path, picture, "a.jpg", exif=exif))
    assert upright.size == (16, 32)
    assert upright.getpixel((8, 2)) == pytest.approx(RED, abs=5)


@pytest.mark.parametrize(("size", "bound"), [((2048, 512), (1024, 256)), ((1, 4096), (128, 1024))])
def test_size_is_bounded(tmp_path, size, bound):
    assert decode(saved(tmp_path, Image.new("RGB", size))).size == bound


def test_damaged_and_huge_files_give_no_picture(tmp_path, monkeypatch):
    path = saved(tmp_path, Image.effect_noise((64, 64), 50))
    whole = path.read_bytes()
    for content in (b"", b"<html>404</html>", whole[: len(whole) // 2]):
        path.write_bytes(content)
        assert decode(path) is None
    path.write_bytes(whole)
    assert decode(path) is not None
    monkeypatch.setattr(pixels, "_MOST_PIXELS", 64 * 63)
    assert decode(path) is None
