"""Each figure and interval is what statsmodels or scikit-learn gives on the subgroup's rows."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.optimize import minimize_scalar
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

import striate

RULE = "channel = web and age >= 40"
CLASSES = ["p_cat", "p_dog", "p_fox"]
weighted_or_not = pytest.mark.parametrize("weights", [None, "w"])


def inside(table):
    return (table.channel == "web") & (table.age >= 40)


def estimate(table, target, rule=RULE, **options):
    options = {"columns": ["channel", "age"], "unit": False} | options
    return striate.check(table, [rule], target=target, **options)[0].estimate


def weights_of(rows, weights):
    return rows[weights].to_numpy() if weights else np.ones(len(rows))


@weighted_or_not
def test_a_ratio_is_that_of_a_poisson_regression(policies, weights):
    own, rows = estimate(policies, "claims", per="years", weights=weights), policies[inside(policies)]
    model = sm.GLM(
        rows.claims,
        np.ones(len(rows)),
        sm.families.Poisson(),
        exposure=rows.years,
        var_weights=weights_of(rows, weights),
    )
    fit = model.fit(cov_type="HC0", use_t=True)
    assert own.value == approx(np.exp(fit.params.item()))
    assert own.interval == approx(np.exp(fit.conf_int().iloc[0]), rel=3e-4)


def test_a_ratio_of_signed_amounts_is_that_of_weighted_least_squares(policies):
    table = policies.assign(profit=policies.sales - 500)
    own, rows = estimate(table, "profit", per="years"), table[inside(table)]
    fit = sm.WLS(rows.profit, rows.years, weights=1 / rows.years).fit(cov_type="HC1", use_t=True)
    assert (own.value, *own.interval) == approx((fit.params.item(), *fit.conf_int().iloc[0]))


def test_rows_without_an_event_get_the_exact_upper_limit(policies):
    table = policies.assign(claims=policies.claims.clip(upper=1) * ~inside(policies))
    own = estimate(table, "claims", per="years")
    exact = sm.stats.confint_poisson(0, table.years[inside(table)].sum(), method="exact-c")
    assert (own.value, own.interval[0], own.interval[1]) == approx((0, 0, exact[1]), rel=1e-3)


@pytest.mark.parametrize("time", ["time", "months"])
def test_a_hazard_ratio_is_coxs_and_the_curve_kaplan_meiers(policies, time):
    policies = policies[:700]
    own, rows = estimate(policies, time, event="died"), policies[inside(policies)]
    fit = sm.PHReg(policies[time], inside(policies) * 1.0, policies.died, ties="efron").fit()
    assert (own.value, *own.interval) == approx(np.exp([*fit.params, *fit.conf_int()[0]]), rel=1e-5)
    curve = sm.SurvfuncRight(rows[time], rows.died)
    assert own.details == {"median": curve.quantile(0.5), "events": rows.died.sum()}
    times, shares = np.array(own.curve).T
    assert shares == approx(np.append(1, curve.surv_prob)[np.searchsorted(curve.surv_times, times, "right")])


def test_a_weighted_hazard_ratio_maximises_the_partial_likelihood_and_has_the_jackknifes_error(policies):
    table = policies[:400].sort_values("time", ascending=False)
    x, died = inside(table).to_numpy(), table.died.to_numpy()

    def fitted(w):
        def cost(log):
            return -(w * died) @ (log * x - np.log(np.cumsum(w * np.exp(log * x)).clip(1e-300)))

        return minimize_scalar(cost, (0, 1), tol=1e-10).x

    own, w = estimate(table, "time", event="died", weights="w"), table.w.to_numpy()
    assert np.log(own.value) == approx(fitted(w), abs=1e-5)
    without = [fitted(w * (np.arange(len(w)) != row)) for row in range(len(w))]
    assert np.log(own.interval[1] / own.value) / 1.96 == approx(np.std(without) * len(w) ** 0.5, rel=0.06)


def test_a_large_table_has_nearly_the_hazard_ratio_and_auc_of_its_exact_ranks(policies):
    table = policies[["channel", "age", "time", "died", "y", "old_p"]].assign(n=30)
    exact = estimate(table, "time", event="died"), estimate(table, "y", prediction="old_p", loss="auc")
    large = table.loc[table.index.repeat(30)]
    jitter = 1 + 1e-6 * np.random.default_rng(0).random(len(large))
    large = large.assign(time=large.time * jitter, old_p=large.old_p / jitter)
    assert estimate(large, "time", event="died").value == approx(exact[0].value, rel=3e-3)
    assert estimate(large, "y", prediction="old_p", loss="auc").value == approx(exact[1].value, rel=1e-3)


@weighted_or_not
def test_a_slope_is_that_of_least_squares(policies, weights):
    own, rows = estimate(policies, "sales", slope="price", weights=weights), policies[inside(policies)]
    w = weights_of(rows, weights)
    fit = sm.WLS(rows.sales, sm.add_constant(rows.price), weights=w).fit(cov_type="HC1", use_t=True)
    assert own.value == approx(fit.params["price"])
    assert own.interval == approx(fit.conf_int().loc["price"], rel=3e-4 if weights else 1e-9)
    assert own.details["correlation"] == approx(DescrStatsW(rows[["sales", "price"]], w).corrcoef[0, 1])
    assert [y for _, y in own.curve] == approx(fit.predict([[1, x] for x, _ in own.curve]))


def test_the_interval_of_a_ratio_allows_for_units(policies):
    unit = np.arange(len(policies)) // 10
    table = policies.assign(unit=unit, claims=policies.claims * (1 + 3 * (unit % 3 == 0)))
    own, rows = estimate(table, "claims", "age >= 30", per="years", unit="unit"), table[table.age >= 30]
    model = sm.GLM(rows.claims, np.ones(len(rows)), sm.families.Poisson(), exposure=rows.years)
    robust, plain = model.fit(cov_type="cluster", cov_kwds={"groups": rows.unit}), model.fit(cov_type="HC0")
    assert robust.bse.item() > 1.3 * plain.bse.item()
    assert np.log(own.interval[1] / own.value) / 1.96 == approx(robust.bse.item(), rel=0.08)


@pytest.mark.parametrize(
    ("target", "options", "losses"),
    [
        ("y", {"prediction": "p"}, lambda rows: rows.y - rows.p),
        ("sales", {"prediction": "forecast"}, lambda rows: rows.sales - rows.forecast),
        (
            "sales",
            {"prediction": "forecast", "loss": "relative"},
            lambda rows: abs(1 - rows.forecast / rows.sales),
        ),
        (
            "sales",
            {"prediction": "forecast", "baseline": "old_forecast"},
            lambda rows: abs(rows.sales - rows.forecast) - abs(rows.sales - rows.old_forecast),
        ),
        (
            "kind",
            {"prediction": CLASSES},
            lambda rows: (rows[CLASSES].idxmax(axis=1) == "p_" + rows.kind) - rows[CLASSES].max(axis=1),
        ),
        ("kind", {"prediction": CLASSES, "positive": "dog"}, lambda rows: (rows.kind == "dog") - rows.p_dog),
    ],
)
def test_a_mean_loss_has_students_interval(policies, target, options, losses):
    own, expected = estimate(policies, target, **options), DescrStatsW(losses(policies[inside(policies)]))
    assert (own.value, *own.interval) == approx((expected.mean, *expected.tconfint_mean()))


@weighted_or_not
@pytest.mark.parametrize(
    ("target", "prediction", "loss", "metric"),
    [
        ("y", "p", "log", metrics.log_loss),
        ("y", "p", "squared", metrics.brier_score_loss),
        ("y", "p", "auc", metrics.roc_auc_score),
        ("y", "price", "auc", metrics.roc_auc_score),
        ("sales", "forecast", "relative", metrics.mean_absolute_percentage_error),
        ("kind", CLASSES, "log", metrics.log_loss),
        ("kind", CLASSES, "squared", metrics.brier_score_loss),
    ],
)
def test_a_loss_is_scikit_learns(policies, target, prediction, loss, metric, weights):
    own = estimate(policies, target, prediction=prediction, loss=loss, weights=weights)
    rows = policies[inside(policies)]
    assert own.value == approx(
        metric(rows[target], rows[prediction], sample_weight=weights_of(rows, weights))
    )


@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize(("loss", "actual"), [("false-positive", 0), ("false-negative", 1)])
def test_an_error_rate_within_a_class_has_wilsons_interval(policies, loss, actual, threshold):
    own, rows = (
        estimate(policies, "y", prediction="p", loss=loss, threshold=threshold),
        policies[inside(policies)],
    )
    called = rows.p >= (threshold or 0.5)
    counts = metrics.confusion_matrix(rows.y, called)[actual]
    assert own.value == approx(counts[1 - actual] / counts.sum())
    assert own.interval == approx(proportion_confint(counts[1 - actual], counts.sum(), method="wilson"))
    assert own.details == approx({"actual": rows.y.mean(), "predicted": called.mean()})


@pytest.mark.parametrize("baseline", [None, "old_p"])
def test_the_interval_of_an_auc_is_delongs(policies, baseline):
    own, rows = (
        estimate(policies, "y", prediction="p", loss="auc", baseline=baseline),
        policies[inside(policies)],
    )

    def wins(name):
        return (
            np.sign(np.subtract.outer(*(rows[name][rows.y == side].to_numpy() for side in (1, 0)))) / 2 + 0.5
        )

    pairs = wins("p") - (wins(baseline) if baseline else 0)
    error = sum(pairs.mean(axis=axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1)) ** 0.5
    assert (own.value, *own.interval) == approx(pairs.mean() + error * np.array([0, -1.959964, 1.959964]))


def test_a_far_outlier_costs_other_rows_no_precision(policies):
    table = policies.assign(sales=policies.sales.mask(policies.index == np.argmin(policies.age), 1e12))
    for options in ({"per": "years"}, {"slope": "price"}):
        own, clean = estimate(table, "sales", **options), estimate(policies, "sales", **options)
        assert own.value == approx(clean.value, rel=1e-9)
