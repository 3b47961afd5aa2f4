import numpy as np
import pytest

import striate
from benchmarks.trust import noise_columns
from striate import StriateError

X = np.arange(400)
TRUTH = X % 4 == 0
GUESS = np.where(X < 100, X % 3 == 0, TRUTH)
CHANCE = np.where(GUESS, 0.8, 0.1)


def spelt(flags, no, yes):
    return np.where(flags, yes, no)


def weak_spots(truth, guess, **options):
    return striate.find({"x": X, "y": truth, "guess": guess}, "y", prediction="guess", top=1, **options)


def overall(found):
    return found.target_info.targets[0].overall.mean


@pytest.mark.parametrize(
    ("kind", "loss", "formula"),
    [
        ("classes", None, lambda truth, guess: truth != guess),
        ("chances", "log", lambda truth, guess: -np.log(np.where(truth, guess, 1 - guess))),
        ("chances", "error", lambda truth, guess: truth != (guess >= 0.5)),
        ("numbers", "absolute", lambda truth, guess: abs(truth - guess)),
        ("numbers", "squared", lambda truth, guess: (truth - guess) ** 2),
    ],
)
def test_a_models_weak_spot_is_found(kind, loss, formula):
    random = np.random.default_rng(0)
    table = noise_columns(random, 4_000)
    is_lost, numbers = table["few"] == "b", random.normal(size=4_000)
    guesses = np.where(is_lost, random.normal(size=4_000), numbers + random.normal(0, 0.1, 4_000))
    truth, guess = {
        "classes": (
            np.array(list("xyz"))[np.digitize(numbers, [-0.5, 0.5])],
            np.array(list("xyz"))[np.digitize(guesses, [-0.5, 0.5])],
        ),
        "chances": (numbers > 0, 1 / (1 + np.exp(-3 * guesses))),
        "numbers": (numbers, guesses),
    }[kind]
    first = striate.find(table | {"truth": truth, "guess": guess}, "truth", prediction="guess", loss=loss)[0]
    assert first.text == "few = b"
    assert first.mean == pytest.approx(formula(truth, guess)[is_lost].mean())


@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1), (-1, 1), (False, True), ("stays", "leaves")])
@pytest.mark.parametrize("flags", [(0, 1), (0.0, 1.0), (False, True)])
def test_zero_and_one_are_guesses_of_the_positive_class(classes, flags):
    found = weak_spots(spelt(TRUTH, *classes), spelt(GUESS, *flags))
    assert overall(found) == pytest.approx(np.mean(TRUTH != GUESS))


@pytest.mark.parametrize(("classes", "named"), [((1, 2), 2), (("good", "bad"), "good")])
def test_probabilities_of_the_other_class_are_not_scored_upside_down(classes, named):
    truth = spelt(TRUTH, *classes)
    chance = CHANCE if named == classes[1] else 1 - CHANCE
    with pytest.raises(StriateError, match=f"seems to predict {named}"):
        weak_spots(truth, chance)
    expected = -np.log(np.where(TRUTH, CHANCE, 1 - CHANCE)).mean()
    assert overall(weak_spots(truth, chance, positive=named, loss="log")) == pytest.approx(expected)


def test_new_rows_keep_the_positive_class_although_it_is_no_longer_the_rarer():
    table = {"x": X, "y": spelt(TRUTH, "good", "bad"), "guess": CHANCE}
    kept = TRUTH | (X % 8 == 1)
    check = striate.apply(
        weak_spots(table["y"], CHANCE, loss="log"), {name: table[name][kept] for name in table}
    ).check
    assert overall(check) == pytest.approx(-np.log(np.where(TRUTH, CHANCE, 1 - CHANCE))[kept].mean())


@pytest.mark.parametrize(
    ("truth", "guess", "message"),
    [
        (TRUTH * 1, np.where(GUESS, 80, X % 10), "holds 2, 3, 4, 5 and"),
        (spelt(TRUTH, "no", "yes"), spelt(GUESS, "no", "Yes"), "holds 'Yes', but the classes"),
        (TRUTH * 1, np.full(400, np.nan), "has no values"),
        (TRUTH, TRUTH, "no row differs"),
    ],
)
def test_useless_predictions_are_refused(truth, guess, message):
    with pytest.raises(StriateError, match=message):
        weak_spots(truth, guess)


def test_a_predicted_class_that_never_occurs_is_an_error_and_is_noted():
    found = weak_spots(X % 5, np.where(X < 100, 7, X % 5))
    assert (found[0].mean, overall(found)) == (1, 0.25)
    assert "'guess' also holds 7, which 'y' never is." in found.notes


def test_a_distance_fits_a_target_of_two_numbers():
    truth, guess = spelt(TRUTH, 10, 20), 12 + X / 100
    assert overall(weak_spots(truth, guess, loss="absolute")) == pytest.approx(abs(truth - guess).mean())


@pytest.mark.parametrize("classes", [("N", "Y"), ("f", "t")])
def test_the_initial_of_yes_or_true_is_positive_although_it_is_common(classes):
    found = striate.find({"x": X, "y": spelt(X > 100, *classes)}, "y")
    assert found.target_info.label == f"y = {classes[1]}"


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (TRUTH, {"prediction": "y"}, "is the target 'y' itself"),
        (X / 2, {"positive": 1}, "the limit is 255"),
        (np.where(X < 9, -np.finfo(float).max, X), {}, "stand for missing ones"),
        (X == 5, {"holdout": 0.97, "measure": "kl"}, "all have the same target"),
    ],
)
def test_a_mistake_is_named(target, options, message):
    with pytest.raises(StriateError, match=message):
        striate.find({"x": X, "y": target}, "y", **options)


def test_a_date_can_be_named_as_text():
    days = np.array(["2020-01-01", "2020-01-02", "2020-01-03"] * 50, "M8[D]")
    data = {"x": np.arange(150) % 3, "day": days}
    assert striate.find(data, "day", types={"day": "nominal"}, positive="2020-01-03")[0].text == "x >= 2"
