"""Made-up data sets: a few small images, with a list of them and their labels."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from .arrays import noise

COUNT = 4
WORDS = ("shelf", "42", "Paid", "No7")


def block(index: int) -> tuple[np.ndarray, np.ndarray]:
    """A noisy 64 by 64 image with a coloured block, and the mask of that block's class."""
    mask = np.zeros((64, 64), "uint8")
    mask[8 + 4 * index : 40 + 4 * index, 24 - 5 * index : 60 - 5 * index] = index + 1
    colours = np.array([[110, 110, 110], [220, 40, 40], [40, 220, 40], [40, 40, 220], [220, 220, 40]])
    return (colours[mask] + 20 * noise(f"block {index}", 64, 64, 3)).clip(0, 255).astype("uint8"), mask


def word(index: int) -> np.ndarray:
    picture = Image.new("RGB", (48, 14), "white")
    ImageDraw.Draw(picture).text((3, 1), WORDS[index], fill="black")
    return np.array(picture.resize((160, 48)))


def write_data(folder: Path, task: str) -> None:
    """Write `images/N.png` and `list.txt`, whose labels are "classes", "masks" or "words"."""
    (folder / "images").mkdir()
    lines = []
    for index in range(COUNT):
        pixels, mask = block(index)
        name = f"images/{index}.png"
        Image.fromarray(word(index) if task == "words" else pixels).save(folder / name)
        if task == "masks":
            Image.fromarray(mask).save(folder / f"mask{index}.png")
        lines.append(
            name + {"classes": f" {index}", "masks": f" mask{index}.png", "words": f"\t{WORDS[index]}"}[task]
        )
    (folder / "list.txt").write_text("\n".join(lines) + "\n")
