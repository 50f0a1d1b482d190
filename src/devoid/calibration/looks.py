"""Fit what only the whole photo shows: captions, styles and blur."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PIL import ImageFilter, ImageOps

from devoid.calibration.fitting import fit_direction, fit_linear
from devoid.calibration.labelled import Labelled
from devoid.calibration.things import table
from devoid.encoding import PromptEncoder
from devoid.media import read_photo
from devoid.scoring import Calibration, Prompt
from devoid.system import in_parallel

_CAPTION_PRIOR = 0.03  # as rare as a typical object
_STYLE_PRIOR = 0.1  # real photos show a style more faintly than the made ones do
_STYLES: dict[str, Callable] = {
    "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(max(image.size) / 150)),
    "black and white": lambda image: ImageOps.grayscale(image),
    "sepia": lambda image: ImageOps.colorize(ImageOps.grayscale(image), "#2e1f0f", "#ffe8c0"),
    "pixelated": lambda image: image.resize((48, 48)).resize(image.size, 0),
}


def fit_captions(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """Each photo's own caption against the others'. Without captions, the curve of things stands in."""
    labelled = sets[0]
    rows = [row for row, captions in enumerate(labelled.captions) if captions][:500]
    if len(rows) < 20:
        features, labels, _ = table(sets, calibration)
        return calibration.having(caption=fit_linear({"whole": features["whole"]}, labels))
    texts = labelled.library.models.photos.encode_texts([labelled.captions[row][0] for row in rows])
    cosines, is_own = labelled.evidence.whole[rows] @ texts.T, np.eye(len(rows), dtype=bool)
    return calibration.having(caption=fit_linear({"whole": cosines.ravel()}, is_own.ravel(), _CAPTION_PRIOR))


def fit_styles(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """Styles that can be made from any photo, each against the untouched photos."""
    encoder, files, cosines, labels = sets[0].library.models.photos, sets[0].shares.files, [], []
    prompts = PromptEncoder(encoder, None, calibration).encode(Prompt("style", name) for name in _STYLES)
    for turn, (change, prompt) in enumerate(zip(_STYLES.values(), prompts.photo, strict=True)):
        changed = [
            read_photo(change(read_photo(file, 640).image())) for file in files[turn :: len(_STYLES)][:20]
        ]
        embeddings = np.vstack([encoder.encode_photos(changed), sets[0].evidence.whole])
        cosines.append((embeddings - calibration.means["whole"]) @ prompt)
        labels += [True] * len(changed) + [False] * len(files)
    return calibration.having(
        style=fit_linear({"whole": np.concatenate(cosines)}, np.array(labels), _STYLE_PRIOR)
    )


def fit_blur(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """Photos out of focus or shaken against the untouched ones, and against sharp parts of them."""
    encoder, files = sets[0].library.models.photos, sets[0].shares.files

    def pair(row: int) -> list[np.ndarray]:
        random, image = np.random.default_rng(row), read_photo(files[row], 640).image()
        if row % 3 == 0:  # a close-up has little detail, and is sharp all the same
            left, top = random.random(2) * image.size * 0.45
            image = image.crop((left, top, left + 0.55 * image.width, top + 0.55 * image.height))
        reach = max(image.size) * random.uniform(0.004, 0.014)
        shaken = (ImageFilter.BoxBlur(radius) for radius in ((2 * reach, 0), (0, 2 * reach)))
        blur = [ImageFilter.GaussianBlur(reach), *shaken][random.choice([0, 0, 1, 2])]
        return [encoder.features(read_photo(version)).embedding for version in (image, image.filter(blur))]

    sharp, blurred = np.array(list(in_parallel(pair, range(min(len(files), 120))))).swapaxes(0, 1)
    direction = fit_direction(
        np.vstack([sharp, *(each.evidence.whole for each in sets)]), blurred, ridge=0.03
    )
    return replace(
        calibration, directions={**calibration.directions, "blur": direction.astype(float).round(2).tolist()}
    )
