import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder
from sklearn.utils import estimator_checks

import striate
from striate.options.workbench import WorkbenchOptions
from striate.sklearn import FlexiDiscretizer, StripeSelector, SubgroupFeatures
from striate.workbench.handler import Handler
from striate.workbench.verbs import start

TRANSFORMERS = [
    FlexiDiscretizer(),
    FlexiDiscretizer(encode="ordinal"),
    SubgroupFeatures(3),
    StripeSelector(2),
]


@pytest.fixture(scope="module")
def customers():
    frame = striate.demo_table(3000).to_pandas(date_as_object=False)
    return frame.drop(columns="churned"), frame["churned"]


@estimator_checks.parametrize_with_checks(
    [*TRANSFORMERS, FlexiDiscretizer(encode="onehot"), StripeSelector()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
    ],
)
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_checks_of_names_and_output_that_scikit_learn_runs_only_on_its_own(transformer, check):
    getattr(estimator_checks, check)(type(transformer).__name__, clone(transformer))


def test_a_bin_feature_is_its_rule(customers):
    X, y = customers[0].drop(columns=["region", "contract"]), customers[1]
    discretizer = FlexiDiscretizer(3).set_output(transform="pandas").fit(X[:2000], y[:2000])
    features = discretizer.transform(X[2000:])
    assert features.index.equals(X.index[2000:])
    assert "satisfaction is missing" in features
    for bin in (bin for column in discretizer.binning_ for bin in column.bins):
        assert features[bin.text].tolist() == bin.rule.mask(X[2000:].astype({"paperless": int})).tolist()
    assert (features.sum(axis=1) == X.shape[1]).all()


def test_encodings_agree_and_place_values_that_the_fit_never_saw():
    X, y = np.c_[np.ones(40), np.arange(40.0)], np.arange(40) >= 20
    new = [[1, -99], [2, 99], [1, np.nan]]
    encoded = {
        encode: FlexiDiscretizer(2, encode=encode).fit(X, y).transform(new)
        for encode in ("ordinal", "onehot", "onehot-dense")
    }
    assert encoded["ordinal"].tolist() == [[0, 0], [0, 1], [0, 2]]
    assert (
        encoded["onehot-dense"].tolist() == encoded["onehot"].toarray().tolist() == [[1, 0], [0, 1], [0, 0]]
    )


@pytest.mark.parametrize(
    ("model", "scoring", "outcome"),
    [
        (LogisticRegression(), "roc_auc", lambda level, random: random.random(len(level)) < level),
        (LinearRegression(), "r2", lambda level, random: random.normal(level, 0.2)),
    ],
)
def test_default_bins_beat_equal_frequency_where_steps_lie_off_the_quantiles(model, scoring, outcome):
    random = np.random.default_rng(0)
    X = random.random((4000, 2))
    y = outcome(np.select([X[:, 0] < 0.1, X[:, 0] < 0.5, X[:, 0] < 0.7], [0.9, 0.1, 0.7], 0.3), random)
    flexi, equal = (
        cross_val_score(make_pipeline(bins, model), X, y, scoring=scoring, cv=3).mean()
        for bins in (FlexiDiscretizer(), KBinsDiscretizer(5))
    )
    assert flexi > equal + 0.03


def test_a_small_table_gets_no_slivers_for_bins():
    X, y = load_diabetes(return_X_y=True)
    coarse, fine = (
        cross_val_score(make_pipeline(FlexiDiscretizer(micro_bins=pieces), LinearRegression()), X, y).mean()
        for pieces in (None, 255)
    )
    assert coarse > fine + 0.02


def test_unordered_columns_are_refused_and_work_beside_an_encoder(customers):
    with pytest.raises(striate.StriateError, match=r"'region', 'contract' have no order.*ColumnTransformer"):
        FlexiDiscretizer().fit(*customers)
    columns = make_column_transformer((OneHotEncoder(), ["region", "contract"]), remainder=FlexiDiscretizer())
    assert make_pipeline(columns, LogisticRegression()).fit(*customers).score(*customers) > 0.8


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_subgroup_features_are_those_of_find(customers, library):
    X, y = customers
    found = striate.find(X.assign(churned=y), "churned", top=3, alpha=None)
    features = SubgroupFeatures(3).fit(library(X), y)
    assert features.get_feature_names_out().tolist() == [subgroup.text for subgroup in found]
    assert features.transform(library(X)).sum(axis=0).tolist() == [subgroup.size for subgroup in found]


def test_names_pass_through_a_step_that_gives_arrays():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    for step in (SubgroupFeatures(2, depth=1), FlexiDiscretizer(2), StripeSelector(2)):
        names = make_pipeline(SimpleImputer(), step).fit(X, y).get_feature_names_out()
        assert names.tolist() == step.fit(X, y).get_feature_names_out().tolist()


def test_a_feature_may_have_the_name_of_the_target():
    X = pd.DataFrame({"y": np.arange(40) % 2, "Y_2": np.arange(40)})
    assert SubgroupFeatures(1).fit(X, np.arange(40) >= 30).get_feature_names_out().tolist() == ["Y_2 >= 30"]


def test_several_targets():
    X = np.c_[np.arange(80), np.arange(80) % 7]
    y = np.c_[X[:, 0] >= 56, X[:, 0] >= 56]
    assert FlexiDiscretizer(2).fit(X, y).get_feature_names_out()[:2].tolist() == ["x0 < 56", "x0 >= 56"]


@pytest.mark.parametrize(("library", "output"), [(pd.DataFrame, "pandas"), (pl.from_pandas, "polars")])
def test_the_selector_keeps_types_and_agrees_with_select(customers, library, output):
    X, y = customers
    selected = striate.select(X.assign(churned=y), "churned", k=4, pin=["last_visit", "region"]).selected
    selector = StripeSelector(4, pin=["last_visit", "region"])
    assert selector.fit_transform(library(X), y).shape == (3000, 4)
    kept = selector.set_output(transform=output).transform(library(X))
    assert kept.equals(library(X)[[name for name in X if name in selected]])


def test_without_y_the_selection_is_by_coverage(customers):
    X, y = customers
    assert StripeSelector(3).fit(X).selection_.selected == striate.select(X, k=3).selected
    assert StripeSelector(3, method="coverage").fit(X, y).selection_.target is None


@pytest.fixture(scope="module")
def analysis(customers, tmp_path_factory):
    """Saved from a workbench in which age is banned, bill is pinned, and monthly contracts are switched off."""
    handler = Handler(*start(customers[0].assign(churned=customers[1]), WorkbenchOptions(target="churned")))
    monthly = handler.handle({"ask": "partition", "column": "contract"})["answer"]["buckets"][0]
    for request in [
        {"ask": "toggle", "column": "contract", "bucket": monthly["key"], "off": True},
        {"ask": "step", "move": "ban", "column": "age"},
        {"ask": "step", "move": "pin", "column": "bill"},
    ]:
        assert "answer" in handler.handle(request)
    path = tmp_path_factory.mktemp("workbench") / "analysis.json"
    handler.engine.exploration(handler.state).save(path)
    return path


def test_an_analysis_alone_gives_its_columns(customers, analysis):
    selector = clone(StripeSelector(analysis=analysis)).fit(*customers)
    assert set(selector.get_feature_names_out()) == set(striate.load_result(analysis).selected)
    with pytest.raises(striate.StriateError, match="no column 'bill'"):
        selector.fit(customers[0].drop(columns="bill"), customers[1])


@pytest.mark.parametrize("k", [1, 7])
def test_a_selection_goes_on_from_an_analysis(customers, analysis, k):
    saved, (X, y) = striate.load_result(analysis), customers
    selection = StripeSelector(k, analysis=analysis).fit(X, y.to_numpy()).selection_
    assert selection.rows == saved.mask(X).sum() < len(X)
    assert (len(selection), "bill" in selection.selected, "age" in selection.selected) == (k, True, False)
    assert set(saved.selected) <= set(selection) or set(selection) <= set(saved.selected)


def test_a_selection_goes_on_with_the_table_as_the_analysis_opened_it(customers):
    X, y = customers
    X = X.assign(leak=y, weight=np.linspace(1, 2, len(X)))
    opened = {"target": "churned", "drop_columns": ["leak"], "weights": "weight", "buckets": 4}
    handler = Handler(*start(X.assign(churned=y), WorkbenchOptions(**opened)))
    analysis = handler.engine.exploration(handler.state)
    k = len(analysis.selected) + 1
    selector = StripeSelector(k, analysis=analysis).fit(X, y)
    expected = striate.select(X.assign(churned=y), k=k, start=analysis.selected, **opened)
    assert selector.selection_.selected == expected.selected
    assert selector.selection_.steps[-1].gain == pytest.approx(expected.steps[-1].gain)
    assert "leak" in StripeSelector(3).fit(X, y).get_feature_names_out()


def test_applying_an_analysis_marks_its_active_rows(customers, analysis):
    saved, rows = striate.load_result(analysis), striate.apply(analysis, customers[0]).to_frame()
    assert len(rows) == 3000
    assert rows[rows.pop("active")].equals(saved.transform(customers[0]))


def test_a_parallel_grid_search_gives_what_a_serial_one_does():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StripeSelector(), FlexiDiscretizer(), SubgroupFeatures(4), LogisticRegression())
    grid = {"stripeselector__k": [2, 4], "flexidiscretizer__bins": [3]}
    parallel, serial = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs, error_score="raise").fit(X, y) for jobs in (2, 1)
    )
    assert parallel.cv_results_["mean_test_score"].tolist() == serial.cv_results_["mean_test_score"].tolist()
    assert parallel.best_score_ > 0.88


def test_a_binning_that_chooses_its_count_needs_no_other_option():
    X = np.arange(100.0)[:, None]
    assert FlexiDiscretizer(binning="mdl").fit_transform(X, X[:, 0] >= 50).shape == (100, 2)


def test_the_selector_keeps_types_from_one_library_to_the_other():
    columns = {"x": np.arange(100.0), "c": ["a", "b"] * 50}
    selector = StripeSelector(2, pin=["x", "c"])
    as_polars = selector.set_output(transform="polars").fit_transform(pd.DataFrame(columns))
    as_pandas = clone(selector.set_output(transform="pandas")).fit_transform(pl.DataFrame(columns))
    assert (as_polars["x"].dtype, as_pandas["x"].dtype) == (pl.Float64, np.float64)
