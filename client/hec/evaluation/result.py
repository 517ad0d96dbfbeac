"""An evaluation as `hec evaluate` and `hec fetch` write it."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from hec.evaluation.figures import Figures, figures
from hec.evaluation.text import design_text, figures_text
from hec_jobs.testing import Tested
from hec_jobs.validation import Validated
from hec_miners.records import to_plain
from hec_miners.wording import counted, shown

FORMATS = ("text", "json")


@dataclass(frozen=True)
class Evaluation:
    algorithm: str
    settings: Any
    target: str
    method: dict[str, Any]  # for JSON
    method_text: str
    figures: Figures

    @classmethod
    def of(cls, result: Validated | Tested) -> "Evaluation":
        if isinstance(result, Validated):
            [learner], [table], design = result.learners, result.tables.values(), result.design
            scores = [trial.score for trial in table.trials[0]]
            return cls(
                learner.algorithm,
                learner.settings,
                table.target,
                {"method": "cross-validation", **asdict(design)},
                design_text(design),
                figures(table.classes, scores, design.repeats),
            )
        if result.saved is not None:
            method, text = "model", f"the saved model {shown(result.saved)}"
        else:
            method, text = "test", f"the test file {shown(str(result.test))}"
        found = figures(result.classes, [result.score])
        return cls(
            result.algorithm, result.settings, result.target, {"method": method}, text, found
        )

    def written(self, form: str) -> str:
        if form == "json":
            subject = {"algorithm": self.algorithm, "settings": to_plain(self.settings)}
            whole = self.method | subject | {"target": self.target} | asdict(self.figures)
            return json.dumps(whole, indent=2, allow_nan=False) + "\n"
        rows = counted(self.figures.rows, "row")
        subject_text = f"{self.algorithm} predicting {shown(self.target)} for {rows}"
        return figures_text(f"Evaluated {subject_text}, with {self.method_text}.", self.figures)
