import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.nonparametric import CensoringDistributionEstimator
from sksurv.util import Surv

import dementia_nb as dnb
from dementia_nb.cohorts.histories import visit_number
from dementia_nb.cohorts.simulation.true_risk import true_risk
from dementia_nb.risk.hazard import Hazard, cumulative_incidence

DESIGN = {"matched": False, "markers": 3, "dropout": True, "death": True, "missing": 0.2}
COHORT = dnb.simulate_visits(600, **DESIGN)
OTHERS = dnb.simulate_visits(300, **DESIGN, seed=1)
FIRST = visit_number(COHORT.person) == 1


@pytest.fixture(scope="module")
def model():
    return dnb.RiskModel(5).fit(COHORT)


def with_people(visits, **columns):
    return replace(visits, people=visits.people.assign(**columns))


def with_covariates(visits, **columns):
    return replace(visits, covariates=visits.covariates.assign(**columns))


def retimed(visits, change):
    ages = {name: change(visits.people[name]) for name in ("entry_age", "end_age")}
    return replace(with_people(visits, **ages), age=change(visits.age))


def overall(table, **where):
    for column, value in {"group": "all", **where}.items():
        table = table[table[column] == value]
    return table.set_index("measure")["value"]


def test_paquid_meets_its_targets(outside_file, monkeypatch):
    outside_file("paquid.rda")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from risk_protocol import auc_and_brier, out_of_fold_risks, paquid

    auc, brier = auc_and_brier(paquid(), out_of_fold_risks(paquid()))
    assert auc >= 0.781 and brier <= 0.118


def test_risks_and_intervals_agree_with_the_truth():
    at_risk = (OTHERS.people["end_age"] > OTHERS.people["entry_age"] + 3).to_numpy()
    truth = true_risk(OTHERS, 3, 5)[at_risk]
    fits = (dnb.RiskModel(5).fit(dnb.simulate_visits(1000, **DESIGN, seed=x)) for x in range(2, 12))
    found = pd.concat(fit.predict(OTHERS, 3)[at_risk].assign(truth=truth) for fit in fits)
    assert found["risk"].mean() == pytest.approx(truth.mean(), rel=0.1)
    assert found["truth"].between(found["low"], found["high"]).mean() > 0.9


def test_the_interval_uses_the_true_gradient():
    generator = np.random.default_rng(0)
    x, step = np.array([[1.0, 0.7]]), 1e-6 * generator.normal(size=12)
    coefficients = generator.normal(-0.6, 0.3, (2, 12))
    for moved in np.eye(2):
        hazards = [
            Hazard(c, m * np.outer(step, step)) for c, m in zip(coefficients, moved, strict=True)
        ]
        risk, low, high = cumulative_incidence(x, hazards)
        shifted = [
            replace(h, coefficients=h.coefficients + m * step)
            for h, m in zip(hazards, moved, strict=True)
        ]
        change = abs(cumulative_incidence(x, shifted)[0] - risk)
        assert high - low == pytest.approx(2 * 1.96 * change, rel=1e-3)


def test_neither_outcome_nor_later_visits_reach_a_prediction(model):
    early = OTHERS.age <= OTHERS.people["entry_age"].to_numpy()[OTHERS.person] + 4
    blind = with_people(OTHERS.keep_rows(early, "Later"), case=np.nan, end_age=np.nan, died=False)
    seen, unseen = (model.predict(visits, 4) for visits in (OTHERS, blind))
    pd.testing.assert_frame_equal(*(x.drop(columns="at_risk") for x in (seen, unseen)), rtol=1e-10)
    assert unseen["at_risk"].all() and not seen["at_risk"].all()


def test_death_competes_and_a_longer_horizon_raises_risk(model):
    risk = model.predict(OTHERS)["risk"]
    deathless = dnb.RiskModel(5).fit(with_people(COHORT, died=False))
    assert (deathless.predict(OTHERS)["risk"] > risk).all()
    short, long = (dnb.RiskModel(x).fit(COHORT).predict(OTHERS)["risk"] for x in (1, 15))
    assert (short < risk).all() and (risk < long).mean() > 0.95


def test_units_and_direction_of_a_score_do_not_matter(model):
    def turned(visits):
        return replace(visits, scores=(900 - 30 * visits.scores).iloc[:, ::-1])

    risk = dnb.RiskModel(5).fit(turned(COHORT)).predict(turned(OTHERS))["risk"]
    assert np.allclose(risk, model.predict(OTHERS)["risk"], atol=0.005)


AWKWARD = {
    "one visit each": COHORT.keep_rows(FIRST, "Later"),
    "two visits each": COHORT.keep_rows(visit_number(COHORT.person) <= 2, "Later"),
    "one test": replace(COHORT, scores=COHORT.scores[["errors"]]),
    "young": retimed(COHORT, lambda age: age - 55),
    "tied times": retimed(COHORT, np.ceil),
    "few events": COHORT.keep_people(np.arange(600) < 70, "Enough"),
    "a test given once": replace(
        COHORT, scores=COHORT.scores.assign(once=COHORT.scores["global"].where(FIRST))
    ),
    "useless tests": replace(
        COHORT,
        scores=COHORT.scores.assign(
            empty=np.nan,
            same=1.0,
            twin=COHORT.scores["errors"],
            fixed=COHORT.person % 3.0,
            rare=COHORT.age > 93,
        ).astype(float),
    ),
    "useless covariates": with_covariates(
        COHORT,
        same=1,
        empty=np.nan,
        twin=COHORT.covariates["education"],
        age=COHORT.people["entry_age"],
        name=[f"p{x}" for x in range(600)],
    ),
    "unknown sex": with_people(COHORT, sex=COHORT.people["sex"].where(COHORT.people.index > 99)),
    "some without scores": replace(
        COHORT, scores=COHORT.scores.mask(pd.Series(COHORT.person % 5 == 0), axis=0)
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_cohorts_give_sound_risks_that_survive_saving(name, tmp_path):
    visits = AWKWARD[name]
    fitted = dnb.RiskModel(5).fit(visits)
    fitted.save(tmp_path / "model.json")
    found = dnb.RiskModel.load(tmp_path / "model.json").predict(visits, 0)
    assert found.equals(fitted.predict(visits, 0))
    assert (
        (found["low"] > 0) & (found["low"] < found["risk"]) & (found["risk"] < found["high"])
    ).all()
    truth = visits.truth["hazard"] * np.exp(visits.truth["association"] * visits.truth["level"])
    assert found["risk"].corr(truth, method="spearman") > 0.5
    assert 0.02 < found["risk"].mean() < 0.1


def test_months_of_follow_up_work_like_years(model):
    brief = dnb.RiskModel(0.5).fit(retimed(COHORT, lambda age: age / 10))
    risk = brief.predict(retimed(OTHERS, lambda age: age / 10), 0.3)["risk"]
    assert (risk - model.predict(OTHERS, 3)["risk"]).abs().mean() < 0.03


def test_unseen_and_missing_inputs_are_marked():
    site = np.where(COHORT.people.index % 2, "north", "<south>")
    fitted = dnb.RiskModel(5).fit(with_covariates(COHORT, site=site))
    marked = fitted.predict(with_covariates(COHORT, site=site), 0)["outside"]
    # Only the few most extreme people lie beyond a range that five must reach.
    assert not marked.str.contains("site").any() and (marked != "").mean() < 0.02
    odd = with_covariates(retimed(OTHERS, lambda age: age - 40), site="east", education=np.nan)
    found = fitted.predict(replace(odd, scores=odd.scores[["errors"]] + 50), 0)
    assert set(found["outside"]) == {"age, site, errors"}
    assert set(found["missing"]) == {"education, global, fluency"}


def test_names_may_differ_in_case(model):
    shouted = {
        part: getattr(OTHERS, part).rename(columns=str.upper) for part in ("scores", "covariates")
    }
    assert model.predict(replace(OTHERS, **shouted)).equals(model.predict(OTHERS))


def test_the_account_names_what_was_changed(model):
    person = OTHERS.keep_people(np.arange(300) == 0, "Others")
    worse = replace(person, scores=person.scores.assign(errors=18.0))
    assert model.predict(worse)["risk"][0] > model.predict(person)["risk"][0]
    assert "errors 18" in model.predict(worse)["reasons"][0]
    before, after = (model.explain(x).set_index("input")["hazard ratio"] for x in (person, worse))
    assert (after / before).idxmax() == "errors"


def test_a_saved_model_holds_nobody(model, tmp_path):
    names = [f"secret-{x}" for x in range(3000)]
    large = with_people(dnb.simulate_visits(3000, **DESIGN), subject=names)
    dnb.RiskModel(5).fit(with_covariates(large, name=names)).save(tmp_path / "large.json")
    model.save(tmp_path / "small.json")
    large_text, small_text = ((tmp_path / f"{x}.json").read_text() for x in ("large", "small"))
    assert "secret" not in large_text and len(large_text) < 1.05 * len(small_text)


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved["hazards"].clear(),
        lambda saved: saved["centre"].pop(),
        lambda saved: saved["features"]["tests"].pop(),
        lambda saved: saved["features"]["covariates"].pop(),
        lambda saved: saved["features"]["age"]["values"].pop(),
        lambda saved: saved["hazards"][0]["coefficients"].__setitem__(0, None),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, damage):
    path = tmp_path / "model.json"
    model.save(path)
    content = json.loads(path.read_text())
    damage(content["model"]["fitted"])
    path.write_text(json.dumps(content))
    with pytest.raises(dnb.InputError, match="damaged"):
        dnb.RiskModel.load(path)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda _: dnb.RiskModel(0), "`horizon` must be"),
        (lambda _: dnb.RiskModel().predict(OTHERS), "not fitted"),
        (lambda _: dnb.RiskModel().fit(with_people(COHORT, case=0.0)), "at least 5"),
        (lambda _: dnb.RiskModel(scores=["eror"]).fit(COHORT), "Did you mean"),
        (lambda _: dnb.RiskModel().fit(replace(COHORT, scores=COHORT.scores * 0)), "No test"),
        (lambda model: model.predict(OTHERS, -1), "`landmark` must be"),
        (lambda model: model.predict(OTHERS.scores), "read_visits"),
        (
            lambda model: model.predict(replace(OTHERS, scores=OTHERS.scores.add_prefix("x"))),
            "errors",
        ),
        (
            lambda model: model.predict(replace(OTHERS, covariates=OTHERS.covariates[[]])),
            "education",
        ),
        (lambda model: model.predict(with_covariates(OTHERS, education="high")), "is text now"),
        (lambda model: dnb.evaluate(COHORT, 3, models=model), "Pass that `horizon`"),
        (lambda _: dnb.evaluate(COHORT, landmarks=[19]), "At the landmark 19"),
        (lambda _: dnb.evaluate(COHORT, folds=1), "`folds` must be"),
        (lambda _: dnb.evaluate(COHORT, folds=[0, 1]), "one label for each"),
        (lambda _: dnb.validate(dnb.RiskModel(), COHORT), "not fitted"),
        (lambda model: dnb.plot_person(model, OTHERS, "nobody"), "Nobody has that"),
    ],
)
def test_refusals(model, attempt, message):
    with pytest.raises(dnb.InputError, match=message):
        attempt(model)


def test_the_evaluation_agrees_with_scikit_survival_for_any_workers(monkeypatch):
    cohort = dnb.simulate_visits(300, matched=False, dropout=True)
    evaluations = []
    for workers in "12":
        monkeypatch.setenv("DEMENTIA_NB_WORKERS", workers)
        evaluations.append(dnb.evaluate(cohort, 5, [2, 6], folds=3, bootstraps=20))
    assert evaluations[0].measures.equals(evaluations[1].measures)
    for landmark, rows in evaluations[0].predictions().groupby("landmark"):
        outcome = Surv.from_arrays(
            rows["subject"].isin(cohort.people.query("case == 1")["subject"]), rows["years"]
        )
        for name in ("risk model", "paper's rule"):
            ours = overall(evaluations[0].by_landmark, model=name, landmark=landmark)
            brier = brier_score(outcome, outcome, 1 - rows[name], 5)[1][0]
            assert ours["Brier"] == pytest.approx(brier)
            # Each fold's AUC counts by its weight of pairs, with everyone's censoring weights.
            weight = CensoringDistributionEstimator().fit(outcome).predict_ipcw
            aucs, pairs = [], []
            for at in rows.groupby("fold").indices.values():
                own = rows.iloc[at]
                aucs.append(cumulative_dynamic_auc(outcome, outcome[at], own[name], 5)[0][0])
                pairs.append(weight(outcome[at])[own["case"]].sum() * (own["years"] > 5).sum())
            assert ours["AUC"] == pytest.approx(np.average(aucs, weights=pairs))


def test_permuted_outcomes_give_an_auc_near_one_half():
    cohort = dnb.simulate_visits(3000, matched=False, markers=2)
    order = np.random.default_rng(0).permutation(3000)
    people = cohort.people
    years = (people["end_age"] - people["entry_age"]).to_numpy()[order]
    # A record that stops early may precede a long follow-up, as it may in a real cohort.
    permuted = with_people(
        cohort, case=people["case"].to_numpy()[order], end_age=people["entry_age"] + years
    )
    permuted = permuted.keep_rows(
        permuted.age < permuted.people["end_age"].to_numpy()[permuted.person], "Later"
    )
    rule = dnb.PaperRule(eliminate=True)
    accuracy = dnb.evaluate(
        permuted, models=[dnb.RiskModel(), rule], folds=3, bootstraps=20
    ).accuracy
    assert accuracy.query("group == 'all' and measure == 'AUC'")["value"].between(0.45, 0.55).all()


def test_a_model_that_cannot_be_fitted_is_reported():
    evaluation = dnb.evaluate(AWKWARD["one visit each"], folds=2, bootstraps=20)
    assert "paper's rule" not in evaluation.risks and "paper's rule" in evaluation.notes[0]
