import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.base import clone

import dementia_nb as dnb
from dementia_nb.cohorts.histories import visit_number
from dementia_nb.screening.figures import plot_rates
from dementia_nb.screening.rule import FULL_TERMS, posteriors, records_of

COHORT = dnb.simulate_visits(markers=2, seed=1)
CASE = COHORT.people["case"].to_numpy() == 1


def with_people(visits, **columns):
    return replace(visits, people=visits.people.assign(**columns))


def probabilities(visits, subject, **options):
    found = dnb.screen(visits, **options).posteriors
    return found["probability"][found["subject"] == subject].to_numpy()


def test_paquid_agrees_with_lme4(outside_file):
    outside_file("paquid.rda")
    reference = pd.read_csv(outside_file("../reference/paquid_leave_one_out.csv"))
    result = dnb.screen(dnb.load_paquid(), by="male", score="BVRT")
    both = result.posteriors.merge(reference, on=["subject", "visit", "case"])
    assert len(both) == len(result.posteriors) == 1360
    assert (both["probability_x"] - both["probability_y"]).abs().max() < 0.001
    # lme4 had time in decades, which shifts a restricted log-likelihood by a constant.
    logliks = [fit.loglik + 4 * np.log(10) for fit in result.fits.values()]
    assert logliks == pytest.approx([-2159.288, -1420.327], abs=0.002)
    assert result.fits["female"].singular


@pytest.mark.parametrize(
    ("eliminate", "tolerance", "limit"), [(False, 0, 1e-5), (False, 1e-4, 5e-4), (True, 1e-4, 5e-4)]
)
def test_neither_label_nor_later_visits_change_earlier_probabilities(eliminate, tolerance, limit):
    cohort = COHORT.keep_people(np.arange(199) < 70, "Enough")
    options = {"by": None, "eliminate": eliminate, "tolerance": tolerance}
    person = np.flatnonzero(CASE[:70] & (np.bincount(cohort.person) > 3))[0]
    subject, own = cohort.people["subject"][person], np.arange(70) == person
    later = own[cohort.person] & (visit_number(cohort.person) > 3)
    expected = probabilities(cohort, subject, **options)[:2]
    for changed in (
        with_people(cohort, case=cohort.people["case"].mask(own, 0)),
        cohort.keep_rows(~later, "Later"),
        replace(cohort, scores=cohort.scores + 6 * later[:, None]),
    ):
        assert probabilities(changed, subject, **options)[:2] == pytest.approx(expected, abs=limit)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([30, 80, 250]), st.sampled_from(["errors", "global"]))
def test_the_series_agrees_with_exact_refits(seed, people, score):
    cohort = dnb.simulate_visits(people, markers=2, seed=seed)
    quick, exact = (dnb.screen(cohort, None, score=score, tolerance=x) for x in (1e-4, 0))
    assert (quick.posteriors["probability"] - exact.posteriors["probability"]).abs().max() < 1e-3


def test_elimination_in_folds_equals_a_plain_loop():
    cohort = dnb.simulate_visits(40, seed=3)
    result, records = (
        dnb.screen(cohort, None, eliminate=True, prior=0.3),
        records_of(cohort, "errors"),
    )
    assert len(result.models) > 1
    frame = pd.DataFrame({"id": records.person, "y": records.y, **records.factors})
    formula = "y ~ (time * first_age + I(time**2)) * case"
    checked = 0
    for person in range(40):
        others = frame[frame["id"] != person]
        fit = dnb.eliminate_terms(formula, others, "~ time + I(time**2)", subject="id").fit
        if "case" in fit.fixed_names:  # the rule always keeps it, and a plain elimination need not
            names = (x.replace("I(time ** 2)", "time:time") for x in fit.fixed_names[1:])
            terms = [(), *(tuple(name.split(":")) for name in names)]
            assert set(terms) <= set(FULL_TERMS)
            expected = posteriors(records.keep(np.array([person])), terms, fit.estimates, 0.3)[1:]
            found = result.posteriors.query(f"subject == {person + 1}")["probability"]
            assert found.to_numpy() == pytest.approx(expected, abs=1e-3)
            checked += 1
    assert checked > 30


def test_a_stated_prior_only_shifts_the_log_odds():
    even, rare = (dnb.screen(COHORT, prior=x).posteriors["probability"] for x in (0.5, 0.1))
    assert np.allclose(rare, even / (even + 9 * (1 - even)), atol=1e-3)


def test_groups_come_from_sex_or_any_covariate():
    by_sex = dnb.screen(COHORT)
    male = pd.DataFrame({"male": (COHORT.people["sex"] == "male") * 1})
    unsexed = replace(with_people(COHORT, sex=pd.Series(dtype="str")), covariates=male)
    by_covariate = dnb.screen(unsexed, by="male")
    assert by_covariate.posteriors.equals(by_sex.posteriors)
    assert list(by_covariate.fits) == ["male = 0", "male = 1"]
    pooled = dnb.screen(COHORT, by=None)
    assert dnb.screen(unsexed).posteriors.equals(pooled.posteriors)
    assert set(pooled.table()["group"]) == {"female", "male", "all"}


def test_a_fitted_rule_scores_one_newcomer_in_their_own_group():
    covariates = pd.DataFrame({"schooled": (COHORT.covariates["education"] > 13) * 1})
    cohort = replace(COHORT, covariates=covariates)
    rule = dnb.PaperRule(by="schooled").fit(cohort)
    everyone = rule.predict(cohort)
    alone = rule.predict(cohort.keep_people(np.arange(199) == 0, "Others"))
    assert alone.equals(everyone[everyone["subject"] == 1]) and alone["probability"].notna().all()
    assert rule.predict(replace(cohort, covariates=covariates + 5))["probability"].isna().all()


def test_everyone_left_out_is_counted():
    index = COHORT.people.index
    people = {
        "case": COHORT.people["case"].mask(index < 3),
        "sex": COHORT.people["sex"].mask(index > 194),
    }
    cohort = with_people(COHORT, **people, end_age=COHORT.people["end_age"] - 2 * CASE)
    result = dnb.screen(cohort, match=1)
    flow = result.flow.table().set_index("step")
    assert flow["people dropped"][["Outcome unknown", "No value of sex"]].tolist() == [3, 4]
    assert flow["rows dropped"]["Visit at or after diagnosis"] > 0
    assert flow["people left"].iloc[-1] == len(result.people) == 2 * result.people["case"].sum()
    assert (result.people["last_age"] < result.people["diagnosis_age"].fillna(200)).all()


@pytest.mark.parametrize("visits", [2, 3])
@pytest.mark.parametrize("regular", [False, True])
def test_short_records_and_fixed_schedules(visits, regular):
    number = visit_number(COHORT.person)
    cohort = replace(COHORT, age=58.0 + number) if regular else COHORT
    cohort = cohort.keep_rows(number <= visits, "Later")
    quick, exact = (dnb.screen(cohort, None, tolerance=x) for x in (1e-4, 0))
    assert (quick.posteriors["probability"] - exact.posteriors["probability"]).abs().max() < 1e-3
    assert ("first_age" in quick.models["terms"][0]) != regular
    assert ("time" in quick.models["random"][0]) == (visits == 3)


@pytest.mark.parametrize(
    ("visits", "options", "message"),
    [
        (COHORT.scores, {}, "read_visits"),
        (COHORT, {"score": "eror"}, "Did you mean 'errors'"),
        (COHORT, {"by": "site"}, "`by` cannot be"),
        (COHORT, {"prior": 1}, "`prior` must be"),
        (COHORT, {"match": 1.5}, "`match` must be"),
        (with_people(COHORT, case=np.nan), {}, "Nobody has an outcome"),
        (with_people(COHORT, case=0.0), {"by": None}, "0 cases"),
        (with_people(COHORT, case=1.0 * CASE * (COHORT.people["sex"] == "male")), {}, "by=None"),
        (COHORT.keep_rows(visit_number(COHORT.person) == 1, "Later"), {}, "two or more visits"),
        (replace(COHORT, scores=COHORT.scores * 0 + 4), {}, "constant"),
        (replace(COHORT, scores=COHORT.scores * np.nan), {}, "two or more visits"),
    ],
)
def test_refusals(visits, options, message):
    with pytest.raises(dnb.InputError, match=message):
        dnb.screen(visits, **options)


def test_the_papers_layout_has_the_tidy_counts_and_the_published_ones():
    result = dnb.screen(COHORT)
    printed = result.paper_table([0.3, 0.6, 0.45])
    assert printed["Cutoff"][::5].tolist() == ["0.3", "0.6", "0.45"]
    assert printed["Group"][:5].tolist() == ["Men", "", "Women", "", ""]
    assert printed["Paper: total"][4::5].tolist() == ["", "199 (64%)", "199 (65%)"]
    assert printed["Paper: dementia"][5:10].tolist() == ["20", "20 (35%)", "5", "13 (59%)", "58"]
    tidy = result.table(0.45).iloc[[3, 4, 0, 1, 8]]
    for ours, theirs in (("Pred. normal", "called normal"), ("Pred. dementia", "called case")):
        assert [int(cell.split()[0]) for cell in printed[ours][10:]] == tidy[theirs].tolist()
    assert printed["Total"][14] == f"199 ({tidy['value'].iloc[-1]:.0%})"
    assert result.paper_table([0.3, 0.6, 0.45], published=False).equals(printed.iloc[:, :6])


@pytest.mark.parametrize(
    ("sex", "groups", "published_total"),
    [
        ("female", ["Women"], "54 (74%)"),
        (pd.Series(dtype="str"), ["Everyone"], "199 (64%)"),
        (COHORT.people["sex"][:190], ["Men", "Women", "Unknown"], "199 (64%)"),
    ],
)
def test_the_papers_layout_counts_everyone_whatever_the_groups(sex, groups, published_total):
    printed = dnb.screen(with_people(COHORT, sex=sex), by=None).paper_table(0.5)
    assert printed["Group"][:-1:2].tolist() == groups
    assert printed["Total"][:-1].astype(int).sum() == 199
    assert printed["Paper: total"].iloc[-1] == published_total


def test_figure_1_has_a_line_only_at_a_given_abnormal_score():
    result = dnb.screen(COHORT)
    assert [len(panel.lines) for panel in dnb.plot_quantile_cases(result).axes] == [5, 5]
    for panel in dnb.plot_quantile_cases(result, abnormal=0).axes:
        assert list(panel.lines[5].get_ydata()) == [0, 0]
    with pytest.raises(dnb.InputError, match="`abnormal` must be a number"):
        dnb.plot_quantile_cases(result, abnormal="high")


@pytest.mark.parametrize("plot", [dnb.plot_quantile_cases, dnb.plot_typical_case, plot_rates])
def test_plots_draw_on_a_part_of_the_readers_figure(plot):
    left, right = Figure().subfigures(1, 2)
    assert plot(dnb.screen(COHORT), figure=right) is right
    assert len(right.axes) == 2 and not left.axes


def test_a_rate_of_under_five_people_is_not_drawn():
    women = CASE & (COHORT.people["sex"] == "female")
    result = dnb.screen(COHORT.keep_people(~women | (women.cumsum() <= 4), "Enough"), by=None)
    sensitivity, specificity = (
        panel.lines[0].get_xdata() for panel in plot_rates(result, 0.4).axes
    )
    rates = result.table(0.4)["value"].to_numpy()
    assert np.isnan(sensitivity[0]) and np.array_equal(sensitivity[1:], rates[4::3])
    assert np.array_equal(specificity, rates[::3])


def test_a_cloned_rule_has_the_settings_and_not_the_fit():
    rule = dnb.PaperRule("global", by=None, prior=0.2).fit(COHORT)
    copy = clone(rule)
    assert copy.get_params() == {"score": "global", "by": None, "prior": 0.2, "eliminate": False}
    with pytest.raises(dnb.InputError, match="not fitted"):
        copy.predict(COHORT)
    assert copy.fit(COHORT).predict(COHORT).equals(rule.predict(COHORT))
    with pytest.raises(dnb.InputError, match="not fitted"):
        copy.set_params(prior=0.5).predict(COHORT)


def test_screening_does_not_import_scikit_learn():
    code = (
        "import sys, dementia_nb as dnb; dnb.screen, dnb.PaperRule; print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
