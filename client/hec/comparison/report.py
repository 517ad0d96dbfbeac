"""A finished study as text, JSON or CSV."""

import json
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from hec.comparison.statistics import Analysis, analyse
from hec.comparison.study import Result, results
from hec.evaluation.text import aligned, amount, decimal, design_text, paragraphs
from hec.spreadsheet import csv_line
from hec_jobs.folds import Design
from hec_jobs.validation import Validated
from hec_miners.records import to_plain
from hec_miners.wording import counted, percent, shown


class Criterion(NamedTuple):
    title: str
    higher_is_better: bool
    text: Callable[[float], str]


FORMATS = ("text", "json", "csv")

# Each is a field of `Result`.
MEASURES = {
    "accuracy": Criterion("Accuracy", True, percent),
    "kappa": Criterion("Cohen's kappa", True, decimal),
    "complexity": Criterion("Complexity", False, amount),
    "seconds": Criterion("Seconds to train a fold", False, decimal),
}


@dataclass(frozen=True)
class StudyReport:
    settings: dict[str, Any]  # by algorithm
    design: Design
    results: list[list[Result]]  # by table, then by algorithm
    alpha: float
    pair: tuple[str, str] | None

    @classmethod
    def of(cls, validated: Validated) -> "StudyReport":
        assert validated.comparing
        settings = {learner.algorithm: learner.settings for learner in validated.learners}
        alpha, pair = validated.comparing.alpha, validated.comparing.pair
        return cls(settings, validated.design, results(validated), alpha, pair)

    def written(self, form: str) -> str:
        return {"text": self.text, "json": self.json, "csv": self.csv}[form]()

    def analysis(self, name: str) -> Analysis:
        values = np.array([[getattr(r, name) for r in row] for row in self.results], np.float64)
        higher = MEASURES[name].higher_is_better
        return analyse(list(self.settings), values, higher, self.alpha, self.pair)

    def json(self) -> str:
        study = {
            **asdict(self.design),
            "alpha": self.alpha,
            "algorithms": to_plain(self.settings),
            "results": [asdict(result) for row in self.results for result in row],
            "measures": {name: asdict(self.analysis(name)) for name in MEASURES},
        }
        return json.dumps(study, indent=2, allow_nan=False) + "\n"

    def csv(self) -> str:
        rows = (astuple(result) for row in self.results for result in row)
        return "".join(map(csv_line, [[field.name for field in fields(Result)], *rows]))

    def text(self) -> str:
        tables, algorithms = counted(len(self.results), "table"), ", ".join(self.settings)
        parts = [[f"Compared {algorithms} on {tables}, with {design_text(self.design)}."]]
        notes: dict[str, list[str]] = {}
        for name, measure in MEASURES.items():
            analysis = self.analysis(name)
            parts.append([measure.title, *self._table(name, analysis)])
            if tests := self._tests(analysis):
                parts.append([f"  {line}" for line in tests])
            if analysis.note:
                notes.setdefault(analysis.note, []).append(name)
        for note, names in notes.items():
            parts.append([note if len(names) == len(MEASURES) else f"{', '.join(names)}: {note}"])
        return paragraphs(parts)

    def _table(self, name: str, analysis: Analysis) -> list[str]:
        text, rows = MEASURES[name].text, [["table", *self.settings]]
        rows += [
            [shown(row[0].table), *(text(getattr(r, name)) for r in row)] for row in self.results
        ]
        if analysis.tables:
            rows.append(["mean", *map(text, analysis.means.values())])
            rows.append(["mean rank", *(f"{rank:.2f}" for rank in analysis.ranks.values())])
        return aligned(rows)

    def _tests(self, analysis: Analysis) -> list[str]:
        lines = []
        if (friedman := analysis.friedman) and analysis.holland:
            rows = [
                [h.algorithm, f"{h.z:.2f}", _p(h.p), _p(h.adjusted_p), "worse" * h.significant]
                for h in analysis.holland
            ]
            lines += [
                f"Friedman: chi-squared {friedman.statistic:.2f}, {self._verdict(friedman.p)}",
                f"Holland, against the best ({analysis.best}):",
                *aligned([["", "z", "p", "adjusted p", ""], *rows]),
            ]
        if test := analysis.wilcoxon:
            record = f"won {test.wins}, tied {test.ties}, lost {test.losses}"
            lines.append(
                f"Wilcoxon, {' against '.join(test.pair)}: {record}, {self._verdict(test.p)}"
            )
        return lines

    def _verdict(self, p: float) -> str:
        return f"p = {_p(p)}, {'' if p < self.alpha else 'not '}significant at {self.alpha:g}"


def _p(p: float) -> str:
    return f"{p:.4f}" if p >= 0.0001 else f"{p:.1e}"
