"""What `fit` returns, and the files that it writes."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from selearn.api.arguments import check_outputs, paths_among
from selearn.api.evaluate import Scores
from selearn.api.options import FitOptions
from selearn.api.validation import Validation
from selearn.data.csv_writer import csv_header, csv_lines, number_cells, text_cells
from selearn.data.files import Output, check_suffix
from selearn.data.reading import Reading
from selearn.data.table import Table
from selearn.data.text import printable
from selearn.errors import InputError, option
from selearn.models.base import Model
from selearn.models.rules import RuleSet
from selearn.models.storage.model_file import ModelFile, model_output, save_model
from selearn.options import FilePath
from selearn.report.migration import has_true_stamp
from selearn.report.tables.model_tables import model_text
from selearn.report.tables.noise_summary import noise_lines

if TYPE_CHECKING:
    from selearn.learners.label_noise.review import LabelReview
    from selearn.report.tables.audit_summary import Findings

_SUSPECT_COLUMNS = ("row", "label", "prediction", "doubt", "rules_against", "flagged")
_BLOCK_ROWS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """A model of all the rows, and how well such a model does. `predict` and `evaluate` take it."""

    _file: ModelFile
    reading: Reading
    validation: Scores | None  # out of fold
    test: Scores | None  # on the test table
    review: "LabelReview | None"  # of the training labels, if suspects or label noise were asked about
    findings: "Findings | None" = None  # of the audit that it learned from, with this model's `true_error`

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
        if self.findings is not None:
            return self.findings.for_model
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


class FitFiles:
    """The model, the suspects and the report. Each is checked before the work starts."""

    def __init__(self, model_path: FilePath | None, data: Any, options: FitOptions) -> None:
        paths, overwrite = (model_path, options.wrong_labels.suspects, options.report), options.overwrite
        out, suspects, report = (None if path is None else Path(path) for path in paths)
        inputs = paths_among(
            data, options.validation.test, options.scorecard.from_card, options.wrong_labels.review
        )
        check_outputs({"out": out, "suspects": suspects, "report": report}, inputs)
        if suspects:
            check_suffix(suspects, f"{option('suspects')}: the list is a CSV file", (".csv",))
        if report and report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"it is a web page, so {report} must end in .html.", "report")
        self.out = model_output(out, overwrite) if out else None
        self.suspects = Output(suspects, "list of suspects", overwrite) if suspects else None
        self.report = Output(report, "report of a fit", overwrite, proof=has_true_stamp) if report else None
        for output in filter(None, (self.out, self.suspects, self.report)):
            output.check()

    def write(self, fitted: Fitted, data: Any, table: Table, validation: Validation | None) -> None:
        if self.out:
            fitted.save(self.out.path, overwrite=self.out.overwrite)
        if self.suspects and fitted.review and validation:
            with self.suspects.open() as stream:
                _write_suspects(
                    stream, fitted.reading, table.schema.classes, fitted.review, validation.objections
                )
        if self.report:
            from selearn.report.pages.fit_page import render_fit_page

            scores = [each for each in (fitted.test, fitted.validation) if each]
            rules = validation.rules if validation else []
            remarks = fitted.remarks
            true_error = remarks.pop(0) if fitted.findings else None
            page = render_fit_page(
                data, fitted.reading, table, fitted._model_file(), scores, remarks, rules, true_error
            )
            self.report.write(page.encode())


def _write_suspects(
    stream: BinaryIO, reading: Reading, labels: tuple[Any, ...], review: "LabelReview", objections: np.ndarray
) -> None:
    """`row` counts the file's data rows from 1. The columns that were left out follow, to find it by."""
    identifiers, classes = reading.identifiers.fillna(""), text_cells(labels)
    names = [f"{name} (file)" if name in _SUSPECT_COLUMNS else name for name in identifiers]
    stream.write(csv_header([*_SUSPECT_COLUMNS, *names]))
    ranking = np.argsort(-review.doubt, kind="stable")
    for start in range(0, len(ranking), _BLOCK_ROWS):
        rows = ranking[start : start + _BLOCK_ROWS]
        columns = [
            number_cells(identifiers.index[rows].to_numpy()),
            classes.take(review.labels[rows]),
            classes.take(review.prediction[rows]),
            number_cells(review.doubt[rows]),
            text_cells(objections[rows]),
            text_cells(["false", "true"]).take(review.flagged[rows].astype(int)),
            *(text_cells(cells.tolist()) for _, cells in identifiers.iloc[rows].items()),
        ]
        stream.write(csv_lines(columns))
