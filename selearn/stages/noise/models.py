"""The built-in noise models by name."""

from selearn.stages.noise import by_class, cells
from selearn.stages.noise.annotator import annotator
from selearn.stages.noise.borderline import borderline
from selearn.stages.noise.instance import instance
from selearn.stages.noise.protocol import NoiseModel

NOISE_MODELS: dict[str, NoiseModel] = {
    "random": by_class.random_class,
    "flip": by_class.flip,
    "pair": by_class.pair,
    "to_majority": by_class.to_majority,
    "transition": by_class.Transition(()),  # the config gives the shares
    "borderline": borderline,
    "instance": instance,
    "annotator": annotator,
    "attribute": cells.AttributeNoise,
    "missing": cells.MissingNoise,
    "gaussian": cells.GaussianNoise,
}
CELL_KINDS = [
    name
    for name, model in NOISE_MODELS.items()
    if isinstance(model, type) and issubclass(model, cells.CellNoise)
]
