"""The steps of a calibration in their order, and where the result goes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from devoid import vocabulary
from devoid.calibration import conditions, instances, lettering, limits, looks, ranges, searching, things
from devoid.calibration.labelled import Labelled
from devoid.encoding import calibrations
from devoid.encoding.prompts import ensembles
from devoid.library import Library
from devoid.scoring import Calibration, prompts
from devoid.system import Progress, write_atomically
from devoid.vocabulary import embeddings

_FITS: dict[str, Callable[[Sequence[Labelled], Calibration], Calibration]] = {
    "means": things.fit_means,
    "things": things.fit_things,
    "frequencies": things.fit_frequencies,
    "prominence": things.fit_prominence,
    "parts": things.fit_parts,
    "limits": limits.fit_limits,
    "prior": things.fit_prior,
    "curves": searching.fit_curves,
    "instances": instances.fit_instances,
    "labels": limits.fit_label_threshold,
    "identity": instances.fit_identity,
    "conditions": conditions.fit_conditions,
    "captions": looks.fit_captions,
    "styles": looks.fit_styles,
    "blur": looks.fit_blur,
    "strengths": searching.fit_strengths,
    "lettering": lettering.fit_lettering,
}
_SHIPPED_ONLY = "ranges", "graphs", "vocabulary"
STEPS = (*_SHIPPED_ONLY, *_FITS)


def calibrate(
    sets: Sequence[Labelled], only: Collection[str] = (), progress: Progress | None = None
) -> Calibration:
    """Fit the models of the first set's library. With `only`, their other numbers stay as they are.

    The slow step `lettering` runs only when it is named. The user's thresholds stay either way.
    """
    models = sets[0].library.models
    current = models.calibration()
    calibration = (
        current if only else Calibration(thresholds=current.thresholds, directions=current.directions)
    )
    calibration = replace(
        calibration, model=models.photos.name, detector=models.regions.weights_key, fitted=True, centred=False
    )
    fits = [fit for name, fit in _FITS.items() if (name in only if only else name != "lettering")]
    for done, fit in enumerate(fits, 1):
        calibration = fit(sets, calibration)
        if progress:
            progress(done, len(fits))
    return calibration


def save(calibration: Calibration, library: Library, out: Path | None = None) -> Path:
    """Make it the calibration of the library's pair of models, or write it to `out`."""
    out = out or calibrations.saved_path(library.models.photos.weights_key, calibration.detector)
    write_atomically(out, calibration.dumps().encode())
    return out


def ship(
    sets: Sequence[Labelled], package: Path, only: Collection[str] = (), progress: Progress | None = None
) -> Path:
    """Fit everything that ships for a pair of models, and write it into the package's source folder."""
    models, names, steps = sets[0].library.models, list(vocabulary.entries()), only or STEPS
    for encoder, texts in ((models.photos, prompts.thing_texts), (models.regions, prompts.region_texts)):
        if "ranges" in steps:
            ranges.write_ranges(
                encoder.checkpoint, sorted(sets[0].shares.files), package / "models" / "ranges"
            )
        if "graphs" in steps:
            ranges.write_graphs(encoder.checkpoint, package / "models")
        if "vocabulary" in steps:
            table = embeddings.dumps(names, ensembles(encoder, [texts(name) for name in names]))
            write_atomically(package / "vocabulary" / "embeddings" / f"{encoder.weights_key}.npz", table)
    calibration = replace(calibrate(sets, steps, progress), thresholds={})
    name = calibrations.file_name(models.photos.weights_key, calibration.detector)
    return save(calibration, sets[0].library, package / "encoding" / "shipped" / name)
