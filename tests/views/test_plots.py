import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import tinygrad_lr as tg
from tests.models.tables import noisy_table, penguins, quick_models
from tinygrad_lr.views.plots import save_figure

pytestmark = pytest.mark.filterwarnings("ignore::tinygrad_lr.ConvergenceWarning")


@pytest.fixture
def ax():
    return Figure().subplots()


def rows_drawn(ax):
    return [dots.get_offsets() for dots in ax.collections if not isinstance(dots, ContourSet)]


def test_the_loss_curve_shows_every_epoch(ax):
    model = tg.LogisticRegression().fit(*noisy_table())
    assert tg.plot_loss_curve(model, ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [*map(list, enumerate(model.loss_curve_, 1))]


def test_two_curves_share_the_axes(ax):
    for epochs in (500, 3):
        tg.plot_loss_curve(tg.Perceptron(epochs=epochs).fit(*noisy_table(rows=20)), ax)
    assert ax.lines[0].get_color() != ax.lines[1].get_color()
    assert ax.get_ylim()[1] > max(line.get_ydata().max() for line in ax.lines)


def test_the_boundary_lies_where_the_probability_is_one_half(ax):
    X, species = penguins()
    model = tg.LogisticRegression().fit(X, species == "Gentoo")
    assert tg.plot_decision_boundary(model, X.iloc[:, ::-1], species == "Gentoo", ax) is ax
    assert [ax.get_xlabel(), ax.get_ylabel()] == list(X)
    line = next(c for c in ax.collections if isinstance(c, ContourSet) and not c.filled)
    assert_allclose(model.predict_proba(line.get_paths()[0].vertices), 0.5)
    assert [len(rows) for rows in rows_drawn(ax)] == [219, 123]


@pytest.mark.parametrize("classes", [2, 4])
def test_each_region_holds_the_rows_predicted_for_it(ax, classes):
    X, y = noisy_table(features=2, classes=classes, seed=1)
    model = tg.LogisticRegression().fit(X, y)
    tg.plot_decision_boundary(model, X, y, ax)
    regions = [c for c in ax.collections if isinstance(c, ContourSet) and c.filled]
    inside = np.array([region.get_paths()[0].contains_points(X) for region in regions])
    assert (inside.argmax(axis=0) == model.predict(X)).mean() > 0.99


def test_one_feature_shows_the_sigmoid(ax):
    X, species = penguins(["bill_depth_mm"])
    y = species == "Gentoo"
    model = tg.LogisticRegression().fit(X, y)
    boundary, curve = tg.plot_decision_boundary(model, X, y, ax).lines
    w, b = model.coef_.item(), model.intercept_.item()
    assert boundary.get_xdata()[0] == pytest.approx(-b / w, abs=0.02)
    assert_allclose(curve.get_ydata(), 1 / (1 + np.exp(-w * curve.get_xdata() - b)))


@pytest.mark.parametrize("model", [*quick_models(), tg.Perceptron(solver="sgd")], ids=repr)
@pytest.mark.parametrize(("features", "classes"), [(1, 2), (1, 3), (2, 2), (2, 14)])
def test_every_model_plots_every_row(ax, model, features, classes):
    X, y = noisy_table(features=features, classes=classes)
    tg.plot_decision_boundary(model.fit(X, y), X, y, ax)
    assert sorted(np.vstack(rows_drawn(ax))[:, 0]) == sorted(X[:, 0])


def test_a_crowded_plot_is_thinned_and_says_so(ax):
    X, y = noisy_table(rows=5000, features=2)
    tg.plot_decision_boundary(tg.LogisticRegression().fit(X, y), X, y, ax)
    assert [len(rows) for rows in rows_drawn(ax)] == [500, 500]
    assert "500 rows" in ax.get_legend().get_title().get_text()


def test_names_stay_text(ax, tmp_path):
    X, y = noisy_table(features=2)
    X, y = pd.DataFrame(X, columns=["$a$ in $", r"$\oops{$"]), np.array(["_low", "$5-$9"])[y]
    tg.plot_decision_boundary(tg.LogisticRegression().fit(X, y), X, y, ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_figure(ax.figure, tmp_path / "plot.svg")
    picture = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert all(f">{name}</text>" in picture for name in [*X, *y])


def test_three_features_are_refused(ax):
    X, y = noisy_table(features=3)
    with pytest.raises(ValueError, match="one or two features"):
        tg.plot_decision_boundary(tg.LogisticRegression().fit(X, y), X, y, ax)


def test_without_axes_a_new_figure_is_made_and_a_failed_save_keeps_the_old_file(tmp_path):
    matplotlib.use("agg")
    ax = tg.plot_loss_curve(tg.LogisticRegression().fit(*noisy_table()))
    save_figure(ax.figure, tmp_path / "loss.png")
    ax.set_title(r"$\oops$")
    with pytest.raises(ValueError, match="oops"):
        save_figure(ax.figure, tmp_path / "loss.png")
    assert matplotlib.image.imread(tmp_path / "loss.png").std() > 0


def test_rows_that_coincide_are_spread_out(ax):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 0, 0, 1] * 5
    model = tg.Perceptron().fit(X, y)
    rows = np.concatenate(rows_drawn(tg.plot_decision_boundary(model, X, y, ax)))
    assert len(np.unique(rows, axis=0)) == 20
    assert_allclose(rows, rows.round(), atol=0.05)


def test_only_our_models_are_plotted():
    with pytest.raises(TypeError, match="not a list"):
        tg.plot_loss_curve([])
