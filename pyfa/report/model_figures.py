"""The recognition paper's Figures 1 and 2b, and the mean mixture transition matrices."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from pyfa.asr.stranded import mean_matrices
from pyfa.asr.system import AcousticSystem, Classes
from pyfa.errors import UserError
from pyfa.io.data_dir import DataDir
from pyfa.io.labels import GROUPS, SEX_NAMES
from pyfa.io.model_dir import model_file, model_name, read_whole
from pyfa.io.tables import Output, read_table
from pyfa.report.figure import drawing
from pyfa.report.table import write_tsv


def plot_models(
    data: DataDir, classes: Sequence[Path], paths: Sequence[Path], about: str, output: Output, folder: Path
) -> None:
    ending = f", {about}" if about else ""
    models = {model_name(path): read_whole(path, AcousticSystem)[0].model for path in paths}
    shared = [name for name, model in models.items() if model.classes > len(model.means)]
    matrices = {name: mean_matrices(model.mtms.counts) for name, model in models.items() if model.mtms}
    if not (classes or shared or matrices):
        raise UserError("there is nothing to draw. Give classes, or class-weight or stranded models")
    if shared:
        title = f"Weights of {shared[-1]}{ending}"
        plot_class_weights(output(folder / "class_weights.png"), title, models[shared[-1]].weights)
    if matrices:
        title = f"Mixture transition matrices, pooled over states{ending}"
        plot_mean_mtms(output(folder / "mean_mtms.png"), title, matrices)
    if classes:
        group_of = dict.fromkeys(data.utterances, "unlabelled")
        for label in ("sex", "age", "sex_age"):  # the finest that is known
            group_of |= data.label(label)
        groups = [
            group for group in (*GROUPS, *SEX_NAMES.values(), "unlabelled") if group in group_of.values()
        ]
        make_up = [_make_up(path, group_of, groups) for path in classes]
        rows = ([len(table), index, *row] for table in make_up for index, row in enumerate(table, 1))
        write_tsv(output(folder / "class_make_up.tsv"), ["classes", "class", *groups], rows)
        title = f"What the classes hold{ending}"
        plot_class_make_up(output(folder / "class_make_up.png"), title, groups, make_up)


def _make_up(classes: Path, group_of: Mapping[str, str], groups: Sequence[str]) -> np.ndarray:
    counts = Counter((row.value, group_of.get(key)) for key, row in read_table(classes / "utt2class").items())
    names = sorted({name for name, _ in counts})
    if model_file(classes).exists():  # it also names the classes that are empty
        names = read_whole(classes, Classes)[0].names
    return np.array([[counts[name, group] for group in groups] for name in names])


def plot_class_make_up(path: Path, title: str, groups: Sequence[str], counts: Sequence[np.ndarray]) -> None:
    """Figure 1. Each array is (classes, groups): training utterances."""
    with drawing(path, title, width=8, height=1.2 + 1.5 * len(counts)) as figure:
        panels = figure.subplots(len(counts), squeeze=False)[:, 0]
        for axes, table in zip(panels, counts, strict=True):
            numbers = np.arange(1, len(table) + 1)
            for column, group in enumerate(groups):
                axes.bar(numbers, table[:, column], bottom=table[:, :column].sum(axis=1), label=group)
            axes.set_xticks(numbers)
            axes.set_title(f"{len(table)} classes", loc="left", fontsize="medium")
        panels[-1].set_xlabel("class")
        figure.supylabel("training utterances", fontsize="medium")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(groups))


def plot_class_weights(path: Path, title: str, weights: np.ndarray) -> None:
    """Figure 2b, from weights (Z, S, M): up to three classes, with each one's own Gaussians shaded."""
    classes, _, gaussians = weights.shape
    chosen, own = sorted({(5 * part + 3) * classes // 16 for part in range(3)}), gaussians // classes
    with drawing(path, title, height=1.2 + 1.5 * len(chosen)) as figure:
        panels = figure.subplots(len(chosen), sharex=True, sharey=True, squeeze=False)[:, 0]
        for axes, index in zip(panels, chosen, strict=True):
            axes.axvspan(index * own + 0.5, (index + 1) * own + 0.5, color="#E8E8E8")
            mean, deviation = weights[index].mean(axis=0), weights[index].std(axis=0)
            axes.bar(np.arange(1, gaussians + 1), mean, yerr=deviation, error_kw={"linewidth": 0.8})
            axes.set_title(f"class {index + 1}", loc="left", fontsize="medium")
        panels[-1].set(xlabel="Gaussian (shaded: the class's own)", ylim=(0, None))
        panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.supylabel("weight: mean and deviation over states", fontsize="medium")


def plot_mean_mtms(path: Path, title: str, matrices: Mapping[str, np.ndarray]) -> None:
    """One row of heat maps a system, from its (2, M, M) matrices for staying and for leaving."""
    with drawing(path, title, width=8, height=0.6 + 3.2 * len(matrices)) as figure:
        grid = figure.subplots(len(matrices), 2, squeeze=False)
        for row, (system, pair) in zip(grid, matrices.items(), strict=True):
            for axes, move, matrix in zip(row, ("staying", "leaving"), pair, strict=True):
                edge = len(matrix) + 0.5
                image = axes.imshow(matrix, norm=LogNorm(1e-3, 1, clip=True), extent=(0.5, edge, edge, 0.5))
                axes.set_title(f"{system}, {move}: diagonal {np.diag(matrix).mean():.2f}", fontsize="medium")
                axes.set(xlabel="next Gaussian", ylabel="previous Gaussian")
                for axis in (axes.xaxis, axes.yaxis):
                    axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        figure.colorbar(image, ax=grid, label="probability", shrink=0.8, format="%g")
