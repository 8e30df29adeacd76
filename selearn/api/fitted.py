"""What `fit` returns."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

from selearn.api.evaluate import Scores
from selearn.data.reading import Reading
from selearn.data.text import printable
from selearn.models.base import Model
from selearn.models.rules import RuleSet
from selearn.models.storage.model_file import ModelFile, save_model
from selearn.report.tables.fit_summary import model_text
from selearn.report.tables.noise_summary import noise_lines

if TYPE_CHECKING:
    from selearn.learners.label_noise.review import LabelReview


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """A model of all the rows, and how well such a model does. `predict` and `evaluate` take it."""

    _file: ModelFile
    reading: Reading
    validation: Scores | None  # out of fold
    test: Scores | None  # on the test table
    review: "LabelReview | None"  # of the training labels, if suspects or label noise were asked about

    @property
    def learner(self) -> str:
        return self._file.learner["kind"]

    @property
    def model(self) -> Model:
        return self._file.model

    @property
    def rules(self) -> RuleSet:
        return self.model.as_rules()

    @property
    def scores(self) -> Scores | None:
        """On the test table if there was one, and else out of fold."""
        return self.test or self.validation

    @property
    def remarks(self) -> list[str]:
        """What was found out about wrong labels."""
        is_estimated = self._file.learner["settings"].get("label_noise") in (None, "auto")
        return noise_lines(self.model, self.review, is_estimated)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a model file. An unedited one is replaced, and any other file only with `overwrite`."""
        save_model(path=path, overwrite=overwrite, **self._file._asdict())

    def _model_file(self) -> ModelFile:
        return self._file

    def __repr__(self) -> str:
        scores = [repr(self.scores)] if self.scores else []
        remarks = [*map(printable, self.remarks), ""] if self.remarks else []
        return "\n".join([*scores, *remarks, model_text(self._file)])

    def _repr_html_(self) -> str:
        from selearn.report.pages.notebook import fit_html

        return fit_html(self._file, self.scores, self.remarks)
