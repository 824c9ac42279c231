"""What all three models promise."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tinygrad_lr as tg
from tests.models.tables import noisy_table, penguins, quick_models

pytestmark = pytest.mark.filterwarnings("ignore::tinygrad_lr.ConvergenceWarning")
X, y = noisy_table(rows=40, features=2)


@pytest.fixture(params=range(3), ids=["perceptron", "logistic", "mlp"])
def model(request):
    return quick_models()[request.param]


@pytest.mark.parametrize("labels", [(-1, 1), (False, True), ("no", "yes"), (0.5, 1.5)])
@pytest.mark.parametrize("container", [np.array, list, pd.Series, pd.Categorical, pd.DataFrame])
def test_any_two_labels_give_the_same_fit(model, labels, container):
    expected = clone(model).fit(X, y)
    model.fit(X, container([labels[number] for number in y]))
    assert_array_equal(model.decision_function(X), expected.decision_function(X))
    assert model.predict(X).tolist() == [labels[number] for number in expected.predict(X)]
    assert type(model.predict(X).tolist()[0]) is type(labels[0])


@pytest.mark.parametrize(
    ("bad_X", "bad_y", "words"),
    [
        ([[1], [np.nan]], [0, 1], "row 1 of column 0 is NaN"),
        (pd.DataFrame({"a": [1, 2], "b": [np.inf, 1]}), [0, 1], "row 0 of column 'b' is infinite"),
        (pd.DataFrame({"a": [1, 2], "b": pd.array([1, None])}), [0, 1], "row 1 of column 'b'"),
        (pd.DataFrame({"a": [1, 2], "sex": ["f", "m"]}), [0, 1], "column 'sex' is 'f'"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), [0, 1], "more than one column"),
        (np.ma.masked_equal([[1], [9]], 9), [0, 1], "missing"),
        ([[1j], [2]], [0, 1], "real numbers"),
        ([[1, 2], [3]], [0, 1], "same number"),
        ([1, 2], [0, 1], "Reshape"),
        ([], [], "no rows"),
        (np.empty((2, 0)), [0, 1], "no feature"),
        ([[1], [2]], [1, 1], "only one class"),
        ([[1], [2]], [0, 1, 1], "2 rows, but y has 3"),
        ([[1], [2]], [[0, 1], [1, 0]], "one label per row"),
        ([[1], [2]], np.array([0, np.nan]), "row 1 is NaN"),
        ([[1], [2]], ["yes", np.nan], "row 1 is missing"),
        ([[1], [2]], pd.array([True, None]), "row 1 is missing"),
        ([[1], [2]], ["yes", 1], "mixes text"),
        ([[1], [2], [3]], [0.1, 0.2, 0.3], "continuous"),
        (np.ones((1001, 1)), np.arange(1001), "limit is 1,000"),
    ],
)
def test_bad_data_is_refused_by_name(bad_X, bad_y, words):
    with pytest.raises(ValueError, match=words):
        tg.LogisticRegression().fit(bad_X, bad_y)


@pytest.mark.parametrize(
    "setting",
    [
        *({"lr": lr} for lr in (0, -1, np.nan, "fast")),
        *({"epochs": epochs} for epochs in (0, 2.5)),
        *({"hidden": hidden} for hidden in ((4, 0), "16", None)),
        {"batch_size": 0},
        {"momentum": 1},
        {"weight_decay": -1},
        {"tol": None},
        {"solver": "newton"},
        {"random_state": -1},
    ],
)
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        tg.MLPClassifier(**setting).fit(X, y)


def test_bad_use_is_refused(model):
    with pytest.raises(ValueError, match="no setting 'alpha'"):
        model.set_params(alpha=1)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)
    model.fit(X, y)
    with pytest.raises(ValueError, match="expecting 2 features"):
        model.predict(X[:, :1])
    with pytest.raises(ValueError, match="classes are 0 and 1"):
        model.score(X, y.astype(str))
    with pytest.raises(ValueError, match="label 2"):
        model.loss(X, y + 1)


def test_a_failed_fit_leaves_the_model_as_it_was(model):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = pickle.dumps(model.fit(X, y))
    other_X, other_y = noisy_table(features=4, classes=3)
    with pytest.raises(KeyboardInterrupt):
        model.fit(other_X, other_y, on_epoch=interrupt)
    with warnings.catch_warnings(action="error"), pytest.raises(tg.ConvergenceWarning):
        model.fit(other_X * [1, 1, 1, 0], other_y)
    assert pickle.dumps(model) == before


def test_a_new_fit_forgets_the_last(model):
    model.fit(*penguins())
    model.table_ = {"target": "species"}
    assert model.fit(X, y).loss_curve_ == clone(model).fit(X, y).loss_curve_
    assert not hasattr(model, "table_")
    assert not hasattr(model, "feature_names_in_")


def test_fit_reports_each_epoch_and_leaves_the_data_alone(model):
    calls, given = [], X.copy()
    with tg.no_grad():
        model.fit(given, y, on_epoch=lambda *call: calls.append(call))
    epochs, limits, losses = zip(*calls, strict=True)
    assert list(epochs) == list(range(1, model.n_iter_ + 1))
    assert min(limits) >= model.n_iter_
    assert list(losses) == model.loss_curve_ == clone(model).fit(X, y).loss_curve_
    assert_array_equal(given, X)
    assert given.flags.writeable


def test_columns_match_by_name(model):
    table, species = penguins()
    expected = model.fit(table, species).decision_function(table.to_numpy())
    assert list(model.feature_names_in_) == list(table)
    assert_array_equal(model.decision_function(table.iloc[:, ::-1].assign(note="x")), expected)
    with pytest.raises(ValueError, match="lacks 'body_mass_g'"):
        model.predict(table.rename(columns={"body_mass_g": "mass"}))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", quick_models()[1:], ids=repr)
def test_the_loss_is_the_log_loss_of_the_probabilities(model, classes):
    X, y = noisy_table(classes=classes)
    p = model.fit(X, y).predict_proba(X)
    assert model.loss(X, y).item() == pytest.approx(log_loss(y, p))
    assert_array_equal(p.argmax(axis=1), model.predict(X))


def test_the_loss_graph_is_named_and_has_the_textbook_gradient():
    model = tg.LogisticRegression(epochs=1).fit(X, y)
    steps = tg.explain(model.loss(X, y)).steps
    named = {node.name: node for step in steps for node in (step.output, *step.output.inputs)}
    assert set(named) >= {"X", "w", "b", "z", "p", "y", "loss"}
    assert named["p"].op == "sigmoid"
    assert_allclose(named["w"].gradient, X.T @ (model.predict_proba(X)[:, 1] - y) / len(y))


def test_classes_may_come_in_any_order(model):
    expected = model.fit(X, y).decision_function(X), model.score(X, y)
    words = np.array(["pass", "fail"])[y]
    model.fit(X, words, classes=["pass", "fail"])
    assert model.decision_function(X).tolist() == expected[0].tolist()
    assert model.score(X, words) == expected[1]
    with pytest.raises(ValueError, match="each label of y once"):
        model.fit(X, words, classes=["pass", "absent"])


def test_scikit_learns_tools_accept_the_models(model):
    table, species = penguins()
    is_gentoo = species == "Gentoo"
    assert is_classifier(model)
    pipeline = make_pipeline(StandardScaler(), model)
    assert cross_val_score(pipeline, table, is_gentoo, cv=3, scoring="roc_auc").min() > 0.95
    search = GridSearchCV(model, {"epochs": np.array([1, 20])}, cv=3, error_score="raise")
    assert search.fit(table, is_gentoo).score(table, is_gentoo) > 0.9
    assert not hasattr(model, "classes_")


def test_fitting_needs_neither_scikit_learn_nor_pandas():
    script = (
        "import sys, tinygrad_lr as tg\n"
        "for model in tg.Perceptron(), tg.LogisticRegression(), tg.MLPClassifier():\n"
        "    model.fit([[0], [1]], [0, 1])\n"
        "print({'sklearn', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "set()\n"


def test_score_refuses_labels_in_the_other_coding():
    model = tg.Perceptron().fit([[1], [2]], [0, 1])
    with pytest.raises(ValueError, match="such as -1"):
        model.score([[1], [2]], [-1, 1])
    with pytest.raises(ValueError, match="such as 2"):
        model.score([[1], [2]], [1, 2])
    assert model.score([[1], [2]], [0, 7]) == 0.5


def test_on_epoch_sees_this_epochs_weights(model):
    model.fit(*penguins())
    seen = []
    model.fit(X, y, on_epoch=lambda *_: seen.append(model.decision_function(X)))
    assert_allclose(seen[1], clone(model).set_params(epochs=2).fit(X, y).decision_function(X))


def test_rows_and_labels_in_different_orders_are_refused(model):
    table, labels = pd.DataFrame(X, columns=["a", "b"]), pd.Series(y)
    shuffled = table.sort_values("a")
    model.fit(shuffled, labels.loc[shuffled.index])
    for use in (model.fit, model.score, model.loss):
        with pytest.raises(ValueError, match="same index in different orders"):
            use(shuffled, labels)


@pytest.mark.parametrize("names", [["a", 2024], pd.MultiIndex.from_product([["a", "b"], ["mean"]])])
def test_column_names_need_not_be_text(model, names):
    table = pd.DataFrame(X, columns=names)
    expected = model.fit(table, y).decision_function(table)
    assert_array_equal(model.decision_function(table.iloc[:, ::-1]), expected)


@pytest.mark.parametrize("labels", [["No", "Yes"], ["no", "Yes"], ["n", "y"]])
def test_score_refuses_labels_in_another_spelling(labels):
    with pytest.raises(ValueError, match="classes are 'no' and 'yes'"):
        tg.Perceptron().fit([[1], [2]], ["no", "yes"]).score([[1], [2]], labels)


def test_older_scikit_learn_knows_a_classifier_too(model):
    assert model._estimator_type == "classifier"
