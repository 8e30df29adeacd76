"""The files that `fit` writes. Each is checked before the work starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from selearn.api.fitted import Fitted
from selearn.api.given_model import FilePath
from selearn.api.outputs import check_outputs
from selearn.api.suspects import write_suspects
from selearn.api.validation import Validation
from selearn.data.files import Output, check_suffix
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.models.storage.model_file import model_output
from selearn.report.migration import has_true_stamp


class FitFiles:
    def __init__(self, paths: Sequence[FilePath | None], inputs: list[Path], overwrite: bool) -> None:
        """`paths` are those of the model, the suspects and the report."""
        out, suspects, report = (None if path is None else Path(path) for path in paths)
        check_outputs({"`out`": out, "`suspects`": suspects, "`report`": report}, inputs)
        if suspects:
            check_suffix(suspects, "`suspects`: the list is a CSV file", (".csv",))
        if report and report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"`report`: it is a web page, so {report} must end in .html.")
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
            self.report.write(page.encode())
