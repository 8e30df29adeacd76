"""The files that `fit` writes. Each is checked before the work starts, and replaces only one of its kind."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from selearn.api.fitted import Fitted
from selearn.api.given_model import FilePath
from selearn.api.outputs import OVERWRITE, check_outputs, output_stream
from selearn.api.suspects import is_suspects_file, write_suspects
from selearn.api.validation import Validation
from selearn.data.files import check_replaceable
from selearn.data.reading import Reading
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.models.storage.model_file import is_model_file
from selearn.report.drawings import is_drawing, stamped


class FitFiles:
    def __init__(self, paths: Sequence[FilePath | None], inputs: list[Path], overwrite: bool) -> None:
        """`paths` are those of the model, the suspects and the report."""
        self.out, self.suspects, self.report = (None if path is None else Path(path) for path in paths)
        self.overwrite = overwrite
        check_outputs({"`out`": self.out, "`suspects`": self.suspects, "`report`": self.report}, inputs)
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"`report`: it is a web page, so {self.report} must end in .html.")
        if self.out and not overwrite:
            check_replaceable(self.out, is_model_file, "model file", OVERWRITE)
        if self.report and not overwrite:
            check_replaceable(self.report, is_drawing, "report", OVERWRITE)

    def check_suspects(self, reading: Reading) -> None:
        """An earlier list is known by the table's columns."""
        if self.suspects and not self.overwrite:
            check_replaceable(
                self.suspects, partial(is_suspects_file, reading), "list of suspects", OVERWRITE
            )

    def write(self, fitted: Fitted, data: Any, table: Table, validation: Validation | None) -> None:
        if self.out:
            fitted.save(self.out, overwrite=self.overwrite)
        if self.suspects and fitted.review and validation:
            with output_stream(self.suspects) as stream:
                write_suspects(
                    stream, fitted.reading, table.schema.classes, fitted.review, validation.objections
                )
        if self.report:
            from selearn.report.pages.fit_page import render_fit_page

            scores = [each for each in (fitted.test, fitted.validation) if each]
            rules = validation.rules if validation else []
            page = render_fit_page(
                data, fitted.reading, table, fitted._model_file(), scores, fitted.remarks, rules
            )
            with output_stream(self.report) as stream:
                stream.write(stamped(self.report, page.encode()))
