"""An evaluation as text for the terminal."""

from collections.abc import Sequence
from statistics import stdev

from hec.evaluation.figures import ClassFigures, Figures
from hec_jobs.folds import Design
from hec_miners.wording import percent, shown

_MOST_CLASSES = 30
_MOST_IN_CONFUSION = 15


def figures_text(heading: str, figures: Figures) -> str:
    folds = figures.fold_accuracies
    spread = f" (standard deviation over folds {stdev(folds):.1%})" if len(folds) > 1 else ""
    mean = " (mean over folds)" if len(folds) > 1 else ""
    size = ", ".join(f"{name} {amount(count)}" for name, count in figures.size.items())
    overall = [
        f"Accuracy           {percent(figures.accuracy)}{spread}",
        f"Majority baseline  {percent(figures.baseline)} (always {shown(figures.majority)})",
        f"Cohen's kappa      {decimal(figures.kappa)}",
        f"AUC                {decimal(figures.auc)}",
        f"Size               {size}{mean}",
        f"Complexity         {amount(figures.complexity)}",
    ]
    return paragraphs([[heading], overall, _classes(figures.classes), _confusion(figures)])


def design_text(design: Design) -> str:
    repeats = f"{design.repeats} repeats of " if design.repeats > 1 else ""
    order = "unshuffled" if design.seed is None else f"seed {design.seed}"
    return f"{repeats}stratified {design.folds}-fold cross-validation ({order})"


def paragraphs(parts: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The lines of a table whose first `left` columns are names, and the others figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [f"{'<' if j < left else '>'}{width}" for j, width in enumerate(widths)]
    return [("  " + "  ".join(map(format, row, forms))).rstrip() for row in rows]


def decimal(number: float | None) -> str:
    return "-" if number is None else f"{number:z.3f}"


def amount(number: float) -> str:
    return f"{number:,.0f}" if number >= 1000 else f"{number:.1f}".removesuffix(".0")


def _name(row: ClassFigures) -> str:
    return "(not in training)" if row.label is None else shown(row.label)


def _classes(classes: list[ClassFigures]) -> list[str]:
    largest = sorted(range(len(classes)), key=lambda c: -classes[c].rows)[:_MOST_CLASSES]
    rows = [
        [_name(c), f"{c.rows:,}", percent(c.precision), percent(c.recall), decimal(c.auc)]
        for c in map(classes.__getitem__, sorted(largest))
    ]
    lines = aligned([["class", "rows", "precision", "recall", "AUC"], *rows])
    if more := len(classes) - len(rows):
        lines.append(f"  and {more:,} more classes, none larger; --json lists them all")
    return lines


def _confusion(figures: Figures) -> list[str]:
    if figures.confusion is None or len(figures.classes) > _MOST_IN_CONFUSION:
        remedy = " --json has it." if figures.confusion is not None else ""
        return [f"There are too many classes to print the confusion matrix.{remedy}"]
    known = [_name(c) for c in figures.classes if c.label is not None]
    rows = [
        [_name(c), *(f"{count:,}" for count in counts[: len(known)])]
        for c, counts in zip(figures.classes, figures.confusion, strict=True)
    ]
    repeated = ", summed over repeats" if sum(map(sum, figures.confusion)) > figures.rows else ""
    return [f"Confusion matrix{repeated}", *aligned([["true \\ predicted", *known], *rows])]
