"""A risk model's numbers say no more than the data know, and describe nobody."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import clone

import dementia_nb as dnb
from dementia_nb.risk.evaluation import figures as risk_figures
from dementia_nb.risk.evaluation import sentences
from dementia_nb.risk.evaluation.accuracy import with_intervals
from dementia_nb.risk.evaluation.alarms import alarm_measures, non_case_weights
from dementia_nb.risk.features import feature_blocks

COLUMNS = {"subject": "id", "age": "age", "scores": ["memory"], "case": "case"}


def yearly(people, seed=0, years=8, rate=0.08):
    """Yearly visits until diagnosis or `years`, with a memory score that is noise."""
    random = np.random.default_rng(seed)
    entry, onset = random.uniform(65, 85, people), random.exponential(1 / rate, people)
    person, time = np.nonzero(np.arange(years) < onset[:, None])
    facts = {
        "id": np.arange(people),
        "sex": np.where(np.arange(people) % 2, "male", "female"),
        "case": (onset < years).astype(int),
        "entry": entry,
        "onset": onset,
        "end": entry + np.minimum(onset, years),
    }
    rows = pd.DataFrame(facts).iloc[person].reset_index(drop=True)
    return rows.assign(time=time, age=entry[person] + time, memory=random.normal(25, 3, len(time)))


def read(rows, **options):
    return dnb.read_visits(rows, **COLUMNS | {"diagnosis_age": "end"} | options)


def evaluated(rows, **options):
    return dnb.evaluate(read(rows), models=dnb.RiskModel(), folds=3, bootstraps=50, **options)


@pytest.fixture(scope="module")
def evaluation():
    return evaluated(yearly(400))


def test_the_baselines_have_every_timing_feature(evaluation):
    visits = evaluation.visits

    def timing(model):
        blocks = feature_blocks(model.fitted.features, visits, visits.person, visits.age + 0.4)
        return np.array([block.values for block in blocks if block.source == 1])

    full, *baselines = (timing(risks.models[0]) for risks in evaluation.risks.values())
    assert len(full) == 3 and all(np.array_equal(full, other) for other in baselines)
    demographics = evaluation.risks["demographics"].models[0]
    reversed_scores = replace(visits, scores=50 - visits.scores)
    assert demographics.predict(reversed_scores).equals(demographics.predict(visits))


def test_specificity_under_censoring_is_that_of_complete_follow_up():
    # Half are frail: their risk is higher, they are flagged more, and they leave sooner.
    random, people = np.random.default_rng(0), 20_000
    frail = random.random(people) < 0.5
    onset = random.exponential(np.where(frail, 6, 50))
    last = np.minimum(random.geometric(np.where(frail, 0.25, 0.1)) - 1, 12)
    person, time = np.nonzero((np.arange(13) <= last[:, None]) & (np.arange(13) < onset[:, None]))
    risk = 0.5 * frail[person] + 0.5 * random.random(len(person))
    over = np.where(frail[person], risk > 0.75, risk > 0.495)
    flagged, non_case = np.bincount(person, over) > 0, onset > last + 5

    def specificity(followed):
        case, end = onset <= followed, 70 + np.minimum(onset, followed)
        rows = {"id": person, "age": 70 + time, "memory": 1 + risk}
        visits = read(pd.DataFrame(rows).assign(case=case[person], end=end[person]))
        weights, everyone = non_case_weights(visits, risk, 5), np.ones(people, dtype=bool)
        found = alarm_measures(np.ones((1, people)), visits, over, weights, 0.1, everyone)
        return found["specificity"].values.item(), found["undiagnosed ever flagged"].values.item()

    truth = flagged[non_case].mean()
    assert specificity(last + 5) == pytest.approx((1 - truth, truth))
    weighted, unweighted = specificity(last)
    assert weighted == pytest.approx(1 - truth, abs=0.01) and unweighted > truth + 0.05


def test_flags_from_noise_are_right_about_as_often_as_the_prevalence():
    alarms = evaluated(yearly(3000, years=15, rate=0.03)).alarms(prevalence=0.1)
    ppv = alarms.query("measure == 'PPV' and group == 'all'")["value"]
    assert len(ppv) == 3 and ppv.between(0.04, 0.13).all()


def test_both_sexes_show_the_cutoff_that_was_used(evaluation):
    cutoffs = evaluation.alarms().query("measure == 'cutoff' and model == 'risk model'")
    assert len(cutoffs) == 3 and cutoffs["value"].nunique(dropna=False) == 1
    assert cutoffs["value"].notna().all()


def test_a_sex_that_nobody_followed_to_the_horizon_has_no_figures():
    rows = yearly(400)
    cut = (rows["sex"] == "female") & (rows["onset"] > 3)
    rows = rows.assign(case=rows["case"].mask(cut, 0), end=rows["end"].mask(cut, rows["entry"] + 3))
    evaluation = evaluated(rows[~cut | (rows["time"] <= 3)])
    for table in (evaluation.measures, evaluation.alarms()):
        given = table.dropna(subset="value")
        assert set(given["group"]) == {"all", "male"} and (given["low"] < given["high"]).all()
    shown = with_intervals(evaluation.accuracy, ["group", "model"]).query("group == 'female'")
    assert set(shown["AUC"]) == {"too few"} and (shown["people"] > 100).all()
    for plot in (risk_figures.plot_calibration, risk_figures.plot_net_benefit):
        assert plot(evaluation).axes[1].get_title() == "female: too few"
    for text in (repr(evaluation), sentences.risk_finding(evaluation)):
        assert text.count("Fewer than five female participants were followed for 5 years") == 1


def test_no_sex_is_named_where_both_were_followed(evaluation):
    assert not evaluation.notes and "Fewer than five" not in sentences.risk_finding(evaluation)


@pytest.mark.parametrize(
    "name", ["accuracy", "calibration", "net_benefit", "alarms", "typical_risk"]
)
def test_plots_draw_on_part_of_the_readers_figure(evaluation, name):
    plot = getattr(dnb, f"plot_{name}")
    mine, other = Figure(layout="constrained").subfigures(1, 2)
    untouched = other.subplots()
    assert plot(evaluation, figure=mine) is mine and not untouched.lines
    assert len(mine.axes) == len(plot(evaluation).axes) and all(panel.lines for panel in mine.axes)


def test_scikit_learn_clones_the_settings_and_not_the_fit(evaluation):
    model = dnb.RiskModel(3, scores=["memory"], uses="latest").fit(evaluation.visits)
    copy = clone(model)
    assert copy.fitted_ is None and copy.get_params() == model.get_params()
    assert (
        copy.fit(evaluation.visits)
        .predict(evaluation.visits)
        .equals(model.predict(evaluation.visits))
    )
    assert model.set_params(horizon=2).fitted_ is None  # or three-year risks would pass for two
    with pytest.raises(dnb.InputError, match="horizon"):
        model.set_params(horizon=-1)


def test_one_sex_does_not_give_away_the_few_cases_of_the_other():
    rows = yearly(300)
    female_cases = rows.query("sex == 'female' and case == 1").sort_values("onset")["id"].unique()
    evaluation = evaluated(rows[~rows["id"].isin(female_cases[2:])], landmarks=0)
    for table in (evaluation.measures, evaluation.alarms()):
        assert set(table.dropna(subset="value")["group"]) == {"all"}


def test_four_cases_are_too_few():
    rows = yearly(100)
    early = rows.query("onset < 5")["id"].unique()
    evaluation = evaluated(rows[~rows["id"].isin(early[4:])], landmarks=0)
    assert evaluation.measures["value"].isna().all()
    for say in (sentences.risk_finding, sentences.calibration_finding):
        assert "With 4 cases among" in say(evaluation) and "too few" in say(evaluation)
    for name in ("accuracy", "calibration", "net_benefit"):
        assert (
            getattr(risk_figures, f"plot_{name}")(evaluation).axes[0].get_title() == "all: too few"
        )


def test_plotted_lead_times_are_five_people_apart(evaluation):
    cases = (evaluation.visits.people["case"] == 1).sum()
    for panel in risk_figures.plot_alarms(evaluation, 0.5).axes:
        curves = [line.get_ydata() for line in panel.lines if line.get_label() in evaluation.risks]
        steps = np.concatenate([np.diff(cases * curve, prepend=0).round() for curve in curves])
        assert len(steps) > 6 and ((steps == 0) | (steps >= 5)).all()


def test_an_anniversary_is_within_the_horizon_whatever_the_leap_years():
    def day(person, years):
        return f"{2000 + person % 4 + years}-06-15"

    # Twelve are diagnosed on the second anniversary, and the rest last seen on it.
    rows = pd.DataFrame(
        {"id": x, "first": 70 + x / 4, "date": day(x, year), "case": x < 12, "last": day(x, 2)}
        for x in range(60)
        for year in (0, 1)
    ).assign(memory=np.random.default_rng(0).normal(25, 3, 120))
    dates = {"date": "date", "baseline_age": "first", "diagnosis_date": "last"}
    visits = dnb.read_visits(rows, subject="id", scores=["memory"], case="case", **dates)
    evaluation = dnb.evaluate(visits, 2, 0, models=dnb.RiskModel(2), folds=2, bootstraps=20)
    assert evaluation.rows["case"].sum() == 12 and not evaluation.rows["lost"].any()
    entry = visits.keep_rows(np.arange(120) % 2 == 0, "Later")
    assert dnb.RiskModel(2).fit(entry).fitted.counts["diagnoses"] == 12
    assert (non_case_weights(entry, np.zeros(60), 2) == (np.arange(60) >= 12)).all()


@pytest.mark.parametrize(
    ("trained_on", "others"),
    [
        (["yes", "no", "unsure"], []),
        (["yes", "no"], ["unsure"]),
        (["1", "2", "unknown", "few", "some", "many", "other"], []),
        (["N", "F", "T", "Y", "W"], []),
    ],
)
def test_a_person_has_the_same_risk_alone_as_in_the_cohort(trained_on, others, tmp_path):
    def coded(levels):
        rows = yearly(200)
        return rows.assign(stroke=np.array(levels)[rows["id"] % len(levels)])

    dnb.RiskModel().fit(read(coded(trained_on), covariates=["stroke"])).save(tmp_path / "m.json")
    model, rows = dnb.RiskModel.load(tmp_path / "m.json"), coded(trained_on + others)
    together = model.predict(read(rows, covariates=["stroke"]))
    for person in range(len(trained_on + others)):
        own = rows[rows["id"] == person]
        alone = model.predict(read(own, covariates=["stroke"], case=None, diagnosis_age=None))
        assert alone["risk"].item() == pytest.approx(together["risk"][person], rel=1e-10)
        assert ("stroke" in alone["outside"].item()) == (person >= len(trained_on))


def test_validation_names_the_tests_that_it_lacked():
    rows = yearly(200)
    rows = rows.assign(fluency=np.roll(rows["memory"], 1), speed=np.roll(rows["memory"], 2))
    model = dnb.RiskModel().fit(read(rows, scores=["memory", "fluency", "speed"]))
    rows["speed"] = rows["speed"].where(rows["time"] == 0)
    validation = dnb.validate(model, read(rows, scores=["memory", "speed"]), folds=2, bootstraps=20)
    for text in (repr(validation), sentences.risk_finding(validation)):
        assert "Absent from these data: fluency (1 of the model's 3 tests)" in text
        assert "Missing for most visits: speed" in text


def test_a_score_in_a_wide_gap_is_outside():
    rows = yearly(300)
    rows["memory"] = rows["memory"].round() + 60 * (rows["id"] % 3 == 0)
    model = dnb.RiskModel().fit(read(rows))
    new = pd.DataFrame({"id": [1, 2, 3], "age": 75, "sex": "male", "memory": [25.5, 55, 85]})
    found = model.predict(read(new, case=None, diagnosis_age=None))
    assert found["outside"].tolist() == ["", "memory", ""]


@pytest.mark.parametrize("people", [30, 300])
def test_five_people_reach_every_limit_in_a_saved_model(people, tmp_path):
    rows = yearly(people, rate=0.1).assign(income=lambda rows: np.exp(rows["entry"] / 5))
    rows.loc[rows["id"] == rows["id"].mode()[0], "memory"] += 12  # one person, at many visits
    dnb.RiskModel().fit(read(rows, covariates=["income"])).save(tmp_path / "model.json")
    fitted = json.loads((tmp_path / "model.json").read_text())["model"]["fitted"]
    features, by_person = fitted["features"], rows.groupby("id")
    scales = {x["name"]: x for x in (features["age"], *features["tests"], *features["covariates"])}
    for name in ("age", "memory", "income"):
        highest = by_person["end" if name == "age" else name].max()
        assert (by_person[name].min() <= scales[name]["values"][0]).sum() >= 5
        assert (highest >= scales[name]["values"][-1]).sum() >= 5
    followed = by_person["end"].max() - by_person["entry"].max()
    assert (followed >= max(fitted["longest_landmark"], features["years"]) - 1e-9).sum() >= 5


def test_a_single_death_leaves_no_trace_of_who_died():
    visits = read(yearly(200))
    died = visits.people.index == visits.people.query("case == 0").index[0]
    fitted = dnb.RiskModel().fit(replace(visits, people=visits.people.assign(died=died))).fitted
    assert not fitted.hazards[1].coefficients[1 : len(fitted.centre)].any()
