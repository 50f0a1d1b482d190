"""The few numbers that turn a model's cosines into probabilities. `devoid calibrate` fits them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("calibrations")
LETTERINGS = Path(__file__).with_name("lettering")
Weights = tuple[float, ...]


@dataclass(frozen=True)
class Calibration:
    """Weights give log-odds, and end with an intercept. The defaults are the cautious, unfitted ones."""

    model: str = ""
    detector: str = ""  # the key of the region model that was fitted with it
    fitted: bool = False
    # Each model's cosines sit at a level of their own, so unfitted ones are measured from "a photo.".
    centred: bool = True

    whole: Weights = (40, -2)  # a thing, from its cosine with the whole photo
    style: Weights = (60, -1)
    caption: Weights = (60, -3)
    region: Weights = (1.2, 0, 0, 0, 0, 3)  # a thing, from `Responses.features`
    context: Weights = (0, 30)  # and from the best view and the whole photo, with no intercept

    shown: float = 1.0  # added for the probabilities that a search shows and cuts off at
    even: float = 2.0  # added for a prior of one half
    curves: Weights = (0, 2, 1)  # ranking: offsets for wanted and unwanted, and the weight of unwanted

    instance: Weights = (1.2, 0, 0, 0, 0, 2.5)  # that this very region is the thing
    part: Weights = (1, 0, 0, 1)  # from `instances.condition_features`
    state: Weights = (0, 60, 0, 0)
    close_part: Weights = (0.7, 0, 0, 60, 0.7)  # the same with the crop's contrast before the intercept
    close_state: Weights = (0, 0, 0, 80, 0)
    threshold: float = 0.3  # of a subject's probability

    search_strength: float = 0.5  # the correction's λ
    choice_strength: float = 1.9
    thresholds: dict[str, float] = field(default_factory=dict)  # `filter` keeps what is below, by concept
    usual: Weights = ()  # the mean vector of the photos fitted on, from which styles are measured
    blur: Weights = ()  # the direction of blur, as weights of the whole-photo vector
    lettering: Weights = ()  # the direction of laid-over text, which ships in a file of its own

    def dumps(self) -> str:
        fields = {"version": FORMAT_VERSION} | asdict(self)
        del fields["lettering"]
        return "{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in fields.items()) + "\n}\n"

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("version") > FORMAT_VERSION:
                raise TypeError("a newer format")
            fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
            return cls(**fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                f"{path}: this calibration is damaged or from a newer devoid; upgrade, or delete it"
            ) from error
