import colorsys
import random

import numpy as np
import pytest
from PIL import Image

import paddle_compat as paddle
from paddle_compat.vision import transforms as T

PIXELS = np.random.RandomState(0).randint(0, 256, (4, 6, 3)).astype("uint8")
CORNERS = np.array([[0, 0], [5, 0], [5, 3], [0, 3]])
SHIFTED = np.pad(PIXELS, [(1, 0), (2, 0), (0, 0)])[:4, :6]
KINDS = {
    "pil": (Image.fromarray, np.asarray),
    "array": (np.copy, np.asarray),
    "tensor": (T.to_tensor, lambda x: x.numpy().transpose(1, 2, 0) * 255),
}
CASES = {
    "hflip": (T.RandomHorizontalFlip(1), PIXELS[:, ::-1]),
    "vflip": (T.RandomVerticalFlip(1), PIXELS[::-1]),
    "center_crop": (T.CenterCrop(2), PIXELS[1:3, 2:4]),
    "resize": (T.Resize(8, "nearest"), PIXELS.repeat(2, 0).repeat(2, 1)),
    "pad": (T.Pad((1, 2), padding_mode="reflect"), np.pad(PIXELS, [(2, 2), (1, 1), (0, 0)], "reflect")),
    "affine": (lambda x: T.affine(x, 0, [2, 1], 1, 0), SHIFTED),
    "perspective": (lambda x: T.perspective(x, CORNERS, CORNERS + [2, 1]), SHIFTED),
    "brightness": (T.BrightnessTransform((0.5, 0.5)), PIXELS / 2),
    "gray": (T.Grayscale(3), (PIXELS @ [[0.299], [0.587], [0.114]]).repeat(3, 2)),
    "erase": (lambda x: T.erase(x, 2, 0, 2, 6, 0), PIXELS * np.array([1, 1, 0, 0])[:, None, None]),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_image_agrees_with_numpy(case, kind):
    (transform, want), (make, read) = CASES[case], KINDS[kind]
    np.testing.assert_allclose(read(transform(make(PIXELS))), want, atol=0.6)


@pytest.mark.parametrize("kind", ["pil", "tensor"])
def test_rotation_is_anticlockwise(kind):
    make, read = KINDS[kind]
    np.testing.assert_allclose(read(T.rotate(make(PIXELS), 90, expand=True)), np.rot90(PIXELS), atol=1e-4)


def test_a_tensors_hue_turns_as_in_colorsys():
    def turned(rgb):
        hue, *rest = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb((hue - 0.3) % 1, *rest)

    got = T.adjust_hue(T.to_tensor(PIXELS), -0.3).numpy().transpose(1, 2, 0)
    np.testing.assert_allclose(got, np.apply_along_axis(turned, 2, PIXELS / 255), atol=1e-5)


def test_normalize_after_to_tensor():
    got, label = T.Compose([T.ToTensor(), T.Normalize([0.5, 0, 0], 2)])((PIXELS, 7))
    np.testing.assert_allclose(got, ((PIXELS / 255 - [0.5, 0, 0]) / 2).transpose(2, 0, 1), atol=1e-6)
    assert label == 7


def test_a_program_draws_anew_at_each_run(static):
    crop = T.RandomCrop(2)(paddle.static.data("x", [3, 4, 6]))
    assert list(crop.shape) == [3, 2, 2]
    image = PIXELS.transpose(2, 0, 1).astype("float32")
    random.seed(1)
    places = [(random.randint(0, 2), random.randint(0, 4)) for _ in range(3)]
    random.seed(1)
    for top, left in places:
        (got,) = paddle.static.Executor().run(feed={"x": image}, fetch_list=[crop])
        np.testing.assert_array_equal(got, image[:, top : top + 2, left : left + 2])


def test_wrong_arguments():
    with pytest.raises(TypeError, match="PIL image"):
        T.hflip([[1]])
    with pytest.raises(ValueError, match="pad_if_needed"):
        T.RandomCrop(9)(PIXELS)
    with pytest.raises(ValueError, match="hue_factor"):
        T.adjust_hue(PIXELS, 0.6)


@pytest.mark.parametrize(("api", "drawn"), [("2.5", 1), ("2.6", 0)])
def test_turning_an_arrays_hue_moves_numpys_stream_as_the_release_does(level, api, drawn):
    level(api)
    np.random.seed(0)
    paddle.vision.transforms.adjust_hue(np.zeros((1, 1, 3), "uint8"), 0.1)
    assert np.random.rand() == np.random.RandomState(0).rand(2)[drawn]
